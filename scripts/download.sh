# shellcheck shell=bash
# Fetches $url, or takes the file at $uploaded, checks it against $sum, and
# unpacks it into $folder. The arguments are pairs of a path in the archive ("" for
# the file itself) and a program's name. Exits 75 if the node cannot get the file.
: "${name:?}" "${folder:?}" "${url:?}" "${sum:?}" "${uploaded=}"
use_proxy

work=/opt/hk/.$name
rm -rf "$work"
mkdir -p "$work/archive" "$folder"
trap 'rm -rf "$work"' EXIT

if [[ $uploaded ]]; then
	mv "$uploaded" "$work/file"
else
	say "fetching $url"
	curl -fsSL --retry 3 --connect-timeout 10 --speed-limit 1000 --speed-time 30 -o "$work/file" --url "$url" || exit 75
fi
# OpenSSL uses the processor's SHA instructions, which older coreutils do not.
actual=$(openssl dgst -sha256 -r "$work/file" 2>/dev/null || sha256sum "$work/file")
[[ ${actual%% *} == "$sum" ]] || die "wrong checksum for $url: got ${actual%% *}, want $sum"

[[ -z $1 ]] || tar -xzf "$work/file" -C "$work/archive"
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
{ printf '%s\n' "$sum" && stat -c '%s:%Y %n' "$folder"/*; } | replace "$folder/.checked" 644

for other in /opt/hk/"$name"-[0-9]*; do
	[[ $other == "$folder" || $(find /usr/local/bin /usr/local/sbin /opt/cni/bin -lname "$other/*" 2>/dev/null) ]] || rm -rf "$other"
done
