about: Enforces NetworkPolicy on a pod network that does not.
namespace: kube-system
file:
  url: https://raw.githubusercontent.com/kubernetes-sigs/kube-network-policies/v1.1.1/install.yaml
  sha256: 5491e0364d32e74807bc80abcf4264a2e9b9a98c6d4a96cf55dc7770fae1aa19
  edits:
    # A release's manifest still names the image of the release before.
    - {old: 'kube-network-policies:v1.1.0', new: 'kube-network-policies:v1.1.1'}
enforcesPolicy: true
