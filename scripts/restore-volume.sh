# shellcheck shell=bash
# shellcheck disable=SC2154
# A master's part in restoring volumes, which follows volumes.sh. The argument is:
#   open      unpacks the $staged repository of a backup that holds its own
#   restore   puts the $file of a $snapshot at $path on $node, and prints "restored". If $only_lost, not where there is data
#   close     removes what open made
: "${repository=}" "${ca=}"
own=/var/lib/hk/restore.work

# These two run on the volume's node.
# shellcheck disable=SC2317,SC2329
first_file() { [[ ! -d $1 ]] || find "$1/" -mindepth 1 -maxdepth 1 ! -name lost+found ! -name '.hk-*' -print -quit; }
# unpack PATH ATTEMPT SIZE IN_USE: what is there stays until the new data is whole, and is then set aside. Nothing that is set aside is ever removed.
# shellcheck disable=SC2317,SC2329
unpack() {
	local path=${1%/} ending free
	stem=$path.hk
	if mountpoint -q "$path"; then
		# A disk cannot be swapped, so its pods would write among the restored files.
		[[ $4 == false || -z $(first_file "$path") ]] || { echo "$path is a disk of its own, and pods use it: scale them to zero first" >&2 && exit 1; }
		stem=$path/.hk
	fi
	[[ -d ${path%/*}/ ]] || install -d -m 700 "${path%/*}"
	rm -rf "$stem-new"
	mkdir "$stem-new"
	trap 'rm -rf "$stem-new"' EXIT
	free=$(df -B1 --output=avail "$stem-new" | tail -n 1)
	((free > $3 + $3 / 10)) || { echo "it needs $(($3 >> 20)) MiB and a tenth more beside $path, and $((free >> 20)) are free" >&2 && exit 1; }
	ending=$({ tee /dev/fd/3 | { tar -C "$stem-new" --numeric-owner --xattrs --xattrs-include '*' --acls -xp && cat >/dev/null; }; } 3>&1 | tail -c "$((${#trailer} + 1))")
	[[ $ending == "$trailer" ]]
	sync -f "$stem-new"
	local aside=$stem-replaced-$2
	while [[ -e $aside ]]; do aside+=+; done
	if [[ $stem == "$path.hk" ]]; then
		[[ ! -e $path ]] || mv -T "$path" "$aside"
		mv -T "$stem-new" "$path"
	else
		mkdir "$aside"
		find "$path" -mindepth 1 -maxdepth 1 ! -name '.hk-*' -exec mv -t "$aside" {} +
		find "$stem-new" -mindepth 1 -maxdepth 1 -exec mv -t "$path" {} +
		chown --reference "$stem-new" "$path" && chmod --reference "$stem-new" "$path" && rmdir "$stem-new"
	fi
	sync -f "$path"
}

case $1 in
open)
	trap 'rm -f "$staged"' EXIT
	rm -rf "$own"
	install -d -m 700 "$own"
	tar -C "$own" -xf "${staged:?}"
	;;
restore)
	export RESTIC_REPOSITORY=${repository:-$own/repository} RESTIC_PASSWORD=${password:?}
	export AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_DEFAULT_REGION
	use_proxy
	[[ -z $ca ]] || { s3_ca=/run/hk/restore-ca.crt && printf %s "$ca" | replace "$s3_ca" 644; }
	pod=
	trap 'stop_helper "$pod"' EXIT
	pod=$(start_helper "${node:?}")
	found=$(on_node "$pod" first_file "${path:?}")
	[[ $only_lost == false || -z $found ]] || exit 0
	restic dump -q --no-lock "${snapshot:?}" "/${file:?}" | on_node -i "$pod" unpack "$path" "${attempt:?}" "$size" "$in_use" >&2
	echo restored
	;;
close) rm -rf "$own" ;;
esac
