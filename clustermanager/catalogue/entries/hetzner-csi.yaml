about: Hetzner volumes as the default StorageClass, hcloud-volumes.
namespace: kube-system
chart: {repository: https://charts.hetzner.cloud, name: hcloud-csi, version: 2.22.1}
requires: [hcloud-token]
defaultStorage: true
values: |
  # Both need Hetzner's metadata service, which other machines lack.
  controller:
    nodeSelector:
      hk/provider: hetzner
  node:
    nodeSelector:
      hk/provider: hetzner
