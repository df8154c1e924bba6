# shellcheck shell=bash
# Fetches $url, or takes the file at $uploaded, checks it against $sum, and
# unpacks it into $folder. The arguments are pairs of a path in the archive ("" for
# the file itself) and a program's name. Exits 75 if the node cannot get the file.
# It first asks the node at $source, if set. With $keep, it keeps the file for others.
: "${name:?}" "${folder:?}" "${url:?}" "${sum:?}" "${uploaded=}" "${source=}" "${keep=}" "${offered:?}"
use_proxy

work=/opt/hk/.$name
rm -rf "$work"
mkdir -p "$work/archive" "$folder"
trap 'rm -rf "$work"' EXIT

if [[ $uploaded ]]; then
	mv "$uploaded" "$work/file"
	actual=$(sha256_of "$work/file")
elif [[ $source ]] && copy_offered "$source" "$sum" "$work/file"; then
	say "copied $name from $source"
	actual=$sum
else
	say "fetching $url"
	curl -fsSL --retry 3 --connect-timeout 10 --speed-limit 1000 --speed-time 30 -o "$work/file" --url "$url" || exit 75
	actual=$(sha256_of "$work/file")
fi
[[ $actual == "$sum" ]] || die "wrong checksum for $url: got $actual, want $sum"
if [[ $keep ]]; then
	chmod 644 "$work/file"
	mkdir -p "$offered"
	ln -f "$work/file" "$offered/$sum"
fi

if [[ $1 ]]; then
	# An archive may hold much that no node runs. Its paths may begin with ./ or not.
	members=()
	for ((i = 1; i < $#; i += 2)); do members+=("${!i}"); done
	tar -xzf "$work/file" -C "$work/archive" --no-anchored -- "${members[@]}" || die "$url does not hold all of: ${members[*]}"
fi
while (($#)); do
	program=$work/file
	[[ -z $1 ]] || program=$work/archive/$1
	[[ -f $program ]] || die "$url does not hold $1"
	chown 0:0 "$program"
	chmod 755 "$program"
	flush "$program"
	mv -f "$program" "$folder/$2"
	shift 2
done
# No run comes back to a download that is checked, so a power cut must not bring its work folder back.
rm -rf "$work"
flush /opt/hk/
{ printf '%s\n' "$sum" && stat -c '%s:%Y %n' "$folder"/*; } | replace "$folder/.checked" 644

for other in /opt/hk/"$name"-[0-9]*; do
	[[ $other == "$folder" || $(find /usr/local/bin /usr/local/sbin /opt/cni/bin -lname "$other/*" 2>/dev/null) ]] || rm -rf "$other"
done
