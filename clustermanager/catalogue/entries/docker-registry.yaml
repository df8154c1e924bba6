about: An image registry inside the cluster, on a 10 GiB volume of the default StorageClass.
namespace: docker-registry
# The chart's earlier address, helm.twun.io, has lapsed.
chart: {repository: https://twuni.github.io/docker-registry.helm, name: docker-registry, version: 3.0.0}
values: |
  service:
    type: ClusterIP
  # The claim belongs to the release, so removing the addon deletes the images.
  persistence:
    enabled: true
    size: 10Gi
  # Only one node at a time can mount the volume.
  updateStrategy:
    type: Recreate
