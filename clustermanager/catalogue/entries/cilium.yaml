about: Cilium as the pod network, routed over the mesh, with NetworkPolicy.
namespace: kube-system
chart: {repository: https://helm.cilium.io, name: cilium, version: 1.20.5}
timeout: 10m
cni: true
enforcesPolicy: true
values: |
  ipam:
    mode: kubernetes
  # WireGuard already carries each node's pod range, so no second tunnel is needed.
  routingMode: native
  ipv4NativeRoutingCIDR: {{ .Pods }}
  # The node firewall admits a pod's packet only from the interface that routes back to that pod.
  endpointRoutes:
    enabled: true
  devices: wg0
  # That of the network underneath: Cilium subtracts any overhead itself.
  MTU: {{ .MTU }}
  {{- if .NoKubeProxy }}
  kubeProxyReplacement: true
  {{- end }}
  k8sServiceHost: 127.0.0.1
  k8sServicePort: 16443
  operator:
    # A second replica needs a second node.
    replicas: 1
