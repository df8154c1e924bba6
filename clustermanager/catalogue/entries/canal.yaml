about: Flannel as the pod network, with Calico enforcing NetworkPolicy.
namespace: kube-system
file:
  url: https://raw.githubusercontent.com/projectcalico/calico/v3.32.1/manifests/canal.yaml
  sha256: aa58a7b245586a90d75d969b9184326f6218acea7e4951ce2931113cd8e91e39
  edits:
    - {old: 'canal_iface: ""', new: 'canal_iface: "wg0"'}
    - {old: '"Network": "10.244.0.0/16"', new: '"Network": "{{ .Pods }}"'}
    # WireGuard already carries each node's pod range, so pods need no second tunnel and get wg0's whole MTU.
    - {old: '"Type": "vxlan"', new: '"Type": "host-gw"'}
    - {old: 'veth_mtu: "0"', new: 'veth_mtu: "{{ .MTU }}"'}
timeout: 10m
cni: true
enforcesPolicy: true
