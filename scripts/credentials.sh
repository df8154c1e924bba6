# shellcheck shell=bash
# Puts new certificates into effect, whether the old ones still work or not. The
# kubelet gets $certificate, $kubeconfig and $ca. With $restart_etcd set, the
# member reads its CAs again. With $config, the node is the first master of a
# restored cluster, and has no API server to join through.
: "${certificate=}" "${kubeconfig=}" "${ca=}" "${restart_etcd=}" "${config=}" "${kubeadm=}"

[[ -z $config ]] || begin joining
[[ -z $certificate ]] || stop_kubelet
[[ -z $restart_etcd ]] || restart_etcd
[[ $certificate ]] || exit 0

kubelet_certificate "$certificate"
printf '%s' "$ca" | replace /etc/kubernetes/pki/ca.crt 644
printf '%s' "$kubeconfig" | replace /etc/kubernetes/kubelet.conf 600
! is_master || certify_control_plane all
if [[ $config ]]; then
	copy_authority
	mkdir -p /etc/kubernetes/manifests
	printf '%s' "$config" | replace /run/hk/revive.yaml 600
	"$kubeadm/kubeadm" init phase kubelet-start --config /run/hk/revive.yaml >&2
fi
flush_kubernetes
finish joining
start_kubelet
