# shellcheck shell=bash
# Makes this node a master, or rolls new settings into it. With $init set, it
# is the first master of a cluster that has never worked.
: "${init=}"
config=/etc/hk/kubernetes/kubeadm.yaml
manifests=/etc/kubernetes/manifests

if ! joined; then
	[[ $init ]] || die "this master has not joined the cluster"
	begin_joining
	copy_authority
	run_kubeadm init "$config" --skip-token-print \
		--skip-phases upload-certs,mark-control-plane,addon,show-join-command
	# No master is special, and nobody is system:masters.
	rm /etc/kubernetes/super-admin.conf
	flush_kubernetes
	finish joining
	exit
fi

before=$(mktemp -d -p /run/hk)
trap 'rm -rf "$before"' EXIT
mkdir -p "$manifests"
cp -a "$manifests/." "$before"
declare -A running
for part in kube-apiserver kube-controller-manager kube-scheduler; do
	running[$part]=$(pgrep -of "^$part ") || true
done
old_pods=$(echo /var/log/pods/kube-system_kube-*)

# The serving certificate's names may have changed. A running API server keeps
# the old pair until it can read a whole new one.
if is_master; then certify_control_plane; else certify_control_plane all; fi
kubeadm init phase control-plane all --config "$config"
flush_kubernetes

# crashing: has a pod with the new settings been started for the third time?
crashing() {
	local log
	for log in /var/log/pods/kube-system_kube-{apiserver,controller-manager,scheduler}-*/*/[2-9].log; do
		[[ ! -f $log || $old_pods == *"${log%/*/*}"* ]] || return 0
	done
	return 1
}
decided() { control_plane_answers || { [[ ${running[kube-apiserver]} ]] && crashing; }; }

# An old process keeps answering for some seconds, so it has to be gone first.
settled() {
	for part in "${!running[@]}"; do
		if [[ ${running[$part]} ]] && ! cmp -s "$before/$part.yaml" "$manifests/$part.yaml"; then
			await 120 "the old $part to stop" gone "${running[$part]}" || return
		fi
	done
	await "$1" "the control plane" decided && { ! crashing || control_plane_answers; }
}

if [[ -z ${running[kube-apiserver]} ]]; then
	# The kubelet does not look again at pods that it has turned away.
	[[ ! -f $before/kube-apiserver.yaml ]] || systemctl restart kubelet.service
	settled 300
elif ! settled 240; then
	for part in "${!running[@]}"; do
		pgrep -f "^$part " >/dev/null || tail -qn 3 /var/log/pods/kube-system_"$part"-*/"$part"/*.log | tail -n 3 || true
	done
	revert_files
	for manifest in "$before"/kube-*.yaml; do replace "$manifests/${manifest##*/}" 600 <"$manifest"; done
	await 120 "the old control plane" control_plane_answers 2>/dev/null ||
		die "the control plane did not start with the new settings, and does not answer with its old ones either"
	die "the control plane did not start with the new settings, so this master has its old ones again. Correct the cluster file, and apply that: a plain apply would try the same settings again"
fi
