about: metrics-server from its own chart, which takes values, in the place of resource-metrics.
namespace: kube-system
# This chart runs metrics-server 0.8. Version 0.9 needs Kubernetes 1.34.
chart: {repository: https://kubernetes-sigs.github.io/metrics-server, name: metrics-server, version: 3.13.1}
