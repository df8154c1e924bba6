about: Flannel as the pod network, routed over the mesh.
namespace: kube-flannel
chart: {repository: https://flannel-io.github.io/flannel, name: flannel, version: v0.28.9}
cni: true
tested: true
values: |
  podCidr: {{ .Pods }}
  flannel:
    # WireGuard already carries each node's pod range, so no second tunnel is needed.
    backend: host-gw
    # This list replaces the chart's, which holds the first two.
    args: [--ip-masq, --kube-subnet-mgr, --iface=wg0]
