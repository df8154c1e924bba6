# shellcheck shell=bash
# Tries the mesh to each "NAME ADDRESS KEY" given, with packets of $mtu bytes.
# Prints a line for each, and for the node's other checks, with tabs between fields.
: "${mtu:?}" "${balancer=}"

reaches() { ping -nq -c 1 -i 0.2 -w "$3" -M "do" -s "$(($2 - 28))" "$1" >/dev/null 2>&1; }

try() {
	local name address key verdict=ok shaken
	read -r name address key <<<"$1"
	if ! reaches "$address" "$mtu" 6; then
		verdict=silent
		! reaches "$address" 84 2 || verdict=small
		# A live session is renewed every two minutes.
		shaken=$(wg show wg0 latest-handshakes 2>/dev/null | awk -v key="$key" '$1 == key { print $2 }') || true
		[[ $verdict == small ]] || ((${shaken:-0} > $(date +%s) - 180)) || verdict=no-handshake
	fi
	printf 'peer\t%s\t%s\n' "$name" "$verdict"
}

{
	for peer; do try "$peer" & done
	if [[ $balancer ]] && ! why=$(answers https://127.0.0.1:16443/readyz 2>&1); then printf 'balancer\t%s\n' "${why##*$'\n'}"; fi
	wait
} | cat
