about: A web interface to the cluster, with sign-in by token.
namespace: headlamp
chart: {repository: https://kubernetes-sigs.github.io/headlamp, name: headlamp, version: 0.45.0}
values: |
  # The chart would make Headlamp's own service account cluster-admin.
  clusterRoleBinding:
    create: false
