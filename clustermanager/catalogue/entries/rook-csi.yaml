about: The RBD and CephFS drivers that mount Rook's volumes.
namespace: rook-ceph
# The same version as the ceph-csi-operator inside rook's chart.
chart: {repository: https://ceph.github.io/ceph-csi-operator, name: ceph-csi-drivers, version: 1.0.4}
requires: [rook]
values: |
  operatorConfig:
    namespace: rook-ceph
    driverSpecDefaults:
      imageSet:
        name: rook-csi-operator-image-set-configmap
      controllerPlugin:
        priorityClassName: system-cluster-critical
      nodePlugin:
        priorityClassName: system-node-critical
  # Rook's StorageClasses expect its namespace in front of each driver's name.
  drivers:
    cephfs:
      name: rook-ceph.cephfs.csi.ceph.com
    rbd:
      name: rook-ceph.rbd.csi.ceph.com
    nfs:
      enabled: false
    nvmeof:
      enabled: false
