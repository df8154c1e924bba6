about: A certificate for Dex, from the cluster's CA.
namespace: dex
manifest: |
  apiVersion: v1
  kind: Secret
  metadata: {name: dex-tls}
  type: kubernetes.io/tls
  data: {tls.crt: "{{ base64 .Certificate }}", tls.key: "{{ base64 .Key }}"}
