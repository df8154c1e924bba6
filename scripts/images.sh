# shellcheck shell=bash
# Pulls the images in the arguments that the node lacks, all at once, and prints
# those that it still lacks. Exits 75 if there are any. With $uploaded, it takes
# the one image from that archive instead. It first asks the node at $source for
# those in $sums, whose lines are what offer.sh has printed there. With $probe, a node that
# has got them all without the registry lacks them all if that refuses it.
: "${uploaded=}" "${source=}" "${sums=}" "${probe=}"
export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=1
use_proxy
images() { ctr -n k8s.io images "$@"; }
pin=io.cri-containerd.pinned
# A containerd that was started without hk-pulls.toml syncs only when asked, which 2.0 cannot be.
flags=(--local)
[[ $(ctr --version) == *' v2.0.'* ]] || flags+=(--sync-fs)

if [[ $uploaded ]]; then
	trap 'rm -f "$uploaded"' EXIT
	images import "${flags[@]}" -- "$uploaded" >&2
	# The kubelet could not pull it again, so it must not collect it until another version comes.
	for other in $(images list -q labels.hk==uploaded); do
		[[ ${other%:*} != "${1%:*}" ]] || images label -- "$other" "$pin=" hk= >/dev/null
	done
	images label -- "$1" "$pin=pinned" hk=uploaded >/dev/null
	exit
fi

# An image is listed before it is unpacked, and so even after a pull that was cut short.
have=$(images check -q) || true # it fails for any one image of another platform
rm -f /opt/hk/.image.*          # what a run that was cut short had copied
copy() {
	local image sum archive=/opt/hk/.image.$BASHPID status=1
	while read -r image sum; do
		[[ $image == "$1" ]] || continue
		copy_offered "$source" "$sum" "$archive" && images import "${flags[@]}" -- "$archive" >/dev/null && say "copied $1 from $source" && status=0
	done <<<"$sums"
	rm -f "$archive"
	return "$status"
}
pull() {
	for pause in 1 3; do
		! timeout 900 ctr -n k8s.io images pull "${flags[@]}" --hosts-dir /etc/containerd/certs.d -- "$1" >/dev/null || return 0
		sleep "$pause"
	done
	echo "$1"
}
lacking=$(
	for image; do
		grep -qxF "$image" <<<"$have" || copy "$image" || { say "pulling $image" && pull "$image"; } &
	done
	wait
)
if [[ $probe && -z $lacking ]] && [[ $sums || -e /var/lib/containerd/hk-prepared ]] && [[ $(pull "$1") ]]; then
	lacking=$(printf '%s\n' "$@")
fi
if [[ $lacking ]]; then
	echo "$lacking"
	exit 75
fi
printf '%s\n' "$@" | replace /var/lib/hk/images 644
