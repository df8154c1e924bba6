# shellcheck shell=bash
# Joins the node to the cluster. hk has issued the kubelet's $certificate, so
# no bootstrap token is needed: $discovery names that certificate and the CA.
: "${kubeadm:?}" "${config:?}" "${discovery:?}" "${certificate:?}"
! joined || exit 0
PATH=$kubeadm:$PATH

await 180 "an API server behind this node's balancer" answers https://127.0.0.1:16443/readyz
begin_joining

work=/run/hk/join
trap 'rm -rf "$work"' EXIT
printf '%s' "$config" | replace "$work/config.yaml" 600
printf '%s' "$discovery" | replace "$work/discovery.conf" 600
kubelet_certificate "$certificate"

# The kubelet watches this folder only if it is there when it starts.
mkdir -p /etc/kubernetes/manifests
run_kubeadm join "$work/config.yaml"
flush_kubernetes
finish joining
