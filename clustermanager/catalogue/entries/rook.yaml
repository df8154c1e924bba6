about: The Rook operator for Ceph; add rook-csi and a CephCluster to get volumes.
namespace: rook-ceph
chart: {repository: https://charts.rook.io/release, name: rook-ceph, version: v1.20.6}
timeout: 10m
# Encrypted OSDs and those with a metadata device need LVM on the host.
packages: [lvm2]
