about: Prometheus, Alertmanager and Grafana, with dashboards and alerts for the cluster.
namespace: monitoring
# With no grafana.adminPassword, the chart draws a random one and keeps it across upgrades.
chart: {repository: https://prometheus-community.github.io/helm-charts, name: kube-prometheus-stack, version: 88.5.3}
timeout: 10m
values: |
  # etcd runs outside Kubernetes, and the other three serve metrics on loopback only.
  kubeEtcd:
    enabled: false
  kubeControllerManager:
    enabled: false
  kubeScheduler:
    enabled: false
  kubeProxy:
    enabled: false
  kubelet:
    serviceMonitor:
      # The cluster's CA signs the kubelets' serving certificates.
      insecureSkipVerify: false
