# shellcheck shell=bash
# Pulls the images in the arguments that the node lacks, all at once.
export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=1
have=$(ctr -n k8s.io images list -q)

pull() {
	say "pulling $1"
	for pause in 1 3; do
		! timeout 900 ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d -- "$1" >/dev/null || return 0
		sleep "$pause"
	done
	die "cannot pull $1"
}
pulls=()
for image; do
	grep -qxF "$image" <<<"$have" && continue
	pull "$image" &
	pulls+=("$!")
done
for job in "${pulls[@]}"; do wait "$job"; done
printf '%s\n' "$@" | replace /var/lib/hk/images 644
