# shellcheck shell=bash
# Lets the operators' keys in as the user that hk logs in with. A revoked key
# goes, whoever put it there, and any other line stays.
login=${SUDO_USER:-root}
for user in $(printf '%s\n' root "$login" | uniq); do
	file=$(authorized_keys "$user")
	wanted=/dev/null
	if [[ $user == "$login" ]]; then
		wanted=/etc/hk/operators/keys
		[[ -d ${file%/*} ]] || install -d -m 700 -o "$user" "${file%/*}"
		[[ -f $file ]] || install -m 600 -o "$user" /dev/null "$file"
	fi
	[[ -f $file ]] || continue
	cp -p "$file" "$file.hk-new"
	awk -v own="$file" '
		FILENAME ~ /revoked$/ { revoked[$2]; next }
		FILENAME != own { if (!($2 in has)) print; next }
		!/^[ \t]*#/ { for (i = 1; i <= NF; i++) { word = $i; sub("\r$", "", word); if (word in revoked) next; has[word] } }
		{ print }
	' /etc/hk/operators/revoked "$file" "$wanted" >"$file.hk-new"
	flush "$file.hk-new"
	mv "$file.hk-new" "$file"
	flush "${file%/*}"
done
