about: Issues and renews TLS certificates.
namespace: cert-manager
chart: {repository: https://charts.jetstack.io, name: cert-manager, version: v1.21.3}
tested: true
values: |
  crds:
    enabled: true
