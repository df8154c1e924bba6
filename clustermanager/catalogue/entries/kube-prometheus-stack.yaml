about: Prometheus, Alertmanager and Grafana, with dashboards and alerts for the cluster.
namespace: monitoring
# With no grafana.adminPassword, the chart draws a random one and keeps it across upgrades.
chart: {repository: https://prometheus-community.github.io/helm-charts, name: kube-prometheus-stack, version: 88.5.3}
timeout: 10m
values: |
  # These four serve metrics on loopback only, unless metrics.controlPlane is set.
  {{- $offered := gt (len .MetricsEndpoints) 0 }}
  kubeEtcd:
    enabled: {{ $offered }}
    # etcd runs outside Kubernetes.
    endpoints: [{{ range .MetricsEndpoints }}"{{ . }}", {{ end }}]
  kubeControllerManager:
    enabled: {{ $offered }}
  kubeScheduler:
    enabled: {{ $offered }}
  kubeProxy:
    enabled: {{ and $offered (not .NoKubeProxy) }}
  kubelet:
    serviceMonitor:
      # The cluster's CA signs the kubelets' serving certificates.
      insecureSkipVerify: false
