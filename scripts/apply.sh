# shellcheck shell=bash
# Makes one component on the node what hk wants, and records it. The arguments:
#   file PATH MODE SOURCE   (the path of a staged file, or = and the content; empty where it is right already)
#   file PATH link TARGET   (likewise empty)
#   unit NAME
#   output PATH             (a file that $activate generates)
# Then $activate runs, with $units, and $changed set if the units' files changed.
# With no $fingerprint, the component is taken off the node.
: "${name:?}" "${fingerprint=}" "${activate=}" "${changed=}"
record=/var/lib/hk/applied/$name
old=() new=() files=() units=() outputs=()
[[ ! -f $record ]] || mapfile -t old < <(grep -E '^(file|unit)' "$record")

while (($#)); do
	case $1 in
	file) new+=(file$'\t'"$2") && files+=("$2" "$3" "$4") && shift 4 ;;
	unit) new+=(unit$'\t'"$2") && units+=("$2") && shift 2 ;;
	output) outputs+=("$2") && shift 2 ;;
	*) die "apply: unknown argument $1" ;;
	esac
done
among() {
	local wanted=$1 entry
	shift
	for entry; do [[ $entry != "$wanted" ]] || return 0; done
	return 1
}

for ((i = 0; i < ${#files[@]}; i += 3)); do
	among file$'\t'"${files[i]}" "${old[@]}" || keep_original "${files[i]}"
done
# $previous has the files that were last in effect, under their own paths, until the new ones are.
previous=/var/lib/hk/previous/$name
if [[ $activate == *revert_files* && $changed && -f $record ]] && grep -q ^fingerprint "$record"; then
	rm -rf "$previous"
	mkdir -p "${previous%/*}" && mkdir -m 700 "$previous"
	for entry in "${old[@]}"; do
		[[ $entry != file* || ! -f ${entry#*$'\t'} || -L ${entry#*$'\t'} ]] || cp -p --parents -- "${entry#*$'\t'}" "$previous"
	done
	sync -f "$previous"
fi
# revert_files: for $activate, when the new files do not work.
# shellcheck disable=SC2317,SC2329
revert_files() {
	local mode path
	[[ -d $previous ]] || return 0
	find "$previous" -type f -printf '%m /%P\n' | while read -r mode path; do replace "$path" "$mode" <"$previous$path"; done
}
# A record without a fingerprint says that the files may not be in effect yet.
[[ -z $changed ]] || printf '%s\n' "${old[@]}" "${new[@]}" | sort -u | replace "$record" 644

reload='' linked=() written=()
for entry in "${old[@]}"; do
	if [[ $entry == unit* ]] && ! among "$entry" "${new[@]}"; then
		systemctl disable --now -- "${entry#*$'\t'}" >&2 || true
	fi
done
for entry in "${old[@]}"; do
	if [[ $entry == file* ]] && ! among "$entry" "${new[@]}"; then
		say "removing ${entry#*$'\t'}"
		give_back "${entry#*$'\t'}"
		[[ $entry != */systemd/system* ]] || reload=1
	fi
done
for ((i = 0; i < ${#files[@]}; i += 3)); do
	[[ ${files[i + 2]} ]] || continue
	if [[ ${files[i + 1]} == link ]]; then
		mkdir -p "${files[i]%/*}"
		ln -sfT "${files[i + 2]}" "${files[i]}"
		linked+=("${files[i]%/*}")
		continue
	fi
	say "writing ${files[i]}"
	if [[ ${files[i + 2]} == =* ]]; then
		printf %s "${files[i + 2]:1}" | replace "${files[i]}" "${files[i + 1]}"
	else
		replace "${files[i]}" "${files[i + 1]}" <"${files[i + 2]}"
		rm -f "${files[i + 2]}"
	fi
	[[ ${files[i]} != */systemd/system* ]] || reload=1
	[[ ! ${files[i]} =~ /systemd/system/([^/]+) ]] || written+=("${BASH_REMATCH[1]%.d}")
done
((${#linked[@]} == 0)) || flush "${linked[@]}"

if ((${#units[@]} && ${#old[@]} == 0)) && [[ -z $(systemctl list-units -q --all -- "${units[@]}" "${written[@]}" || echo unknown) ]]; then
	# systemd reads units that it has not met when they start. With --root it is spared a reload.
	systemctl enable -q --root / -- "${units[@]}"
elif ((${#units[@]})); then
	systemctl enable -q -- "${units[@]}" # which reloads systemd too
elif [[ $reload ]]; then
	systemctl daemon-reload
fi
(eval "$activate") >&2
[[ ! -d $previous ]] || rm -r "$previous"

if [[ -z $fingerprint ]]; then
	rm -f "$record"
	exit
fi
{
	printf '%s\n' fingerprint$'\t'"$fingerprint" "${new[@]}"
	for path in "${outputs[@]}"; do printf 'output\t%s\t%s\n' "$path" "$(sha256sum <"$path" | cut -d' ' -f1)"; done
} | replace "$record" 644
