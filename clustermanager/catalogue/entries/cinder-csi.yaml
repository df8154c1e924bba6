about: OpenStack's Cinder volumes as the default StorageClass, csi-cinder-sc-delete.
namespace: kube-system
chart: {repository: https://kubernetes.github.io/cloud-provider-openstack, name: openstack-cinder-csi, version: 2.36.0}
requires: [openstack-credentials]
defaultStorage: true
values: |
  clusterID: "{{ .Cluster }}"
  secret: {enabled: true, create: false, hostMount: false, name: openstack-credentials}
  storageClass:
    delete: {isDefault: true}
  csi:
    plugin:
      # Both need OpenStack's metadata service, which other machines lack.
      controllerPlugin:
        nodeSelector:
          hk/provider: openstack
      nodePlugin:
        nodeSelector:
          hk/provider: openstack
