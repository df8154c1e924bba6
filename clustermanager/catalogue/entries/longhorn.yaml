# Removal deletes every volume, so Longhorn refuses it until this has been run:
#   kubectl -n longhorn-system patch lhs deleting-confirmation-flag --type=merge -p '{"value":"true"}'
about: Replicated volumes on the nodes' disks, as the default StorageClass.
namespace: longhorn-system
chart: {repository: https://charts.longhorn.io, name: longhorn, version: 1.12.1}
timeout: 15m
# ReadWriteMany volumes are mounted over NFS.
packages: [open-iscsi, nfs-common]
defaultStorage: true
values: |
  networkPolicies:
    # In this version they can block a node's own iSCSI connection, and then no volume attaches.
    restrictInternalTraffic: false
