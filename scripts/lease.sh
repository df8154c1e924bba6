# shellcheck shell=bash
# Takes, renews or (with $seconds of 0) gives up this master's share of the
# lease for $id. Prints "ours SERIAL", with the serial of the master's state,
# or "held HOLDER". Only this node's clock is used.
: "${id:?}" "${holder:?}" "${seconds:?}"
file=/var/lib/hk/lease
exec 9>>"$file.lock"
flock -w 10 9

printf -v now '%(%s)T' -1
if [[ -s $file ]] && read -r other expires name <"$file" && [[ $other != "$id" ]] && ((expires > now)); then
	echo "held $name"
	exit
fi
printf '%s %s %s\n' "$id" $((now + seconds)) "$holder" >"$file"
echo "ours $(cat /var/lib/hk/state.serial 2>/dev/null || echo 0)"
