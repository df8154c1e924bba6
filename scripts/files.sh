# shellcheck shell=bash
# Files that may be large. The arguments are one of:
#   part PATH NUMBER   prints that 8 MiB of it, as base64
#   list FOLDER        prints each file's size and name
#   remove PATH
case $1 in
part)
	[[ -f $2 ]] || exit 66
	# Rust's dd loses data on its way into a pipe.
	part=$(mktemp -p /run)
	trap 'rm "$part"' EXIT
	dd if="$2" of="$part" bs=8M skip="$3" count=1 iflag=fullblock status=none
	base64 -w 0 "$part"
	;;
list) [[ ! -d $2 ]] || find "$2" -maxdepth 1 -type f -printf '%s %f\n' ;;
remove) rm -f -- "$2" ;;
esac
