about: Unreplicated volumes in a node's /var/openebs/local, as StorageClass openebs-hostpath.
namespace: openebs
# The hostpath provisioner alone. The chart named openebs adds the other engines.
chart: {repository: https://openebs.github.io/dynamic-localpv-provisioner, name: localpv-provisioner, version: 4.5.1}
values: |
  analytics:
    enabled: false
  global:
    analytics:
      enabled: false
