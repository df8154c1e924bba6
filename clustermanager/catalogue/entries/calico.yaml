about: Calico as the pod network, in VXLAN over the mesh, with NetworkPolicy.
namespace: tigera-operator
chart: {repository: https://docs.tigera.io/calico/charts, name: tigera-operator, version: v3.32.1}
requires: [calico-crds]
timeout: 10m
cni: true
enforcesPolicy: true
values: |
  # calico-crds owns them.
  manageCRDs: false
  installation:
    calicoNetwork:
      bgp: Disabled
      # VXLAN's headers take 50 bytes.
      mtu: {{ minus .MTU 50 }}
      nodeAddressAutodetectionV4:
        interface: ^wg0$
      ipPools:
        - name: default-ipv4-ippool
          cidr: {{ .Pods }}
          # Calico's blocks are not the ranges that WireGuard routes, so VXLANCrossSubnet would lose packets.
          encapsulation: VXLAN
          natOutgoing: Enabled
  # The flow log and its web interface, which has no sign-in.
  goldmane:
    enabled: false
  whisker:
    enabled: false
