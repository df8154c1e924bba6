about: The Hetzner token that hk is run with, as the Secret hcloud.
namespace: kube-system
tested: true
manifest: |
  apiVersion: v1
  kind: Secret
  metadata: {name: hcloud}
  data: {token: "{{ base64 .Token }}"}
