about: Hetzner load balancers for Services of type LoadBalancer.
namespace: kube-system
chart: {repository: https://charts.hetzner.cloud, name: hcloud-cloud-controller-manager, version: 1.35.0}
tested: true
requires: [hcloud-token]
values: |
  args:
    # The node controller would overwrite each Node's WireGuard address.
    controllers: service-lb-controller
  networking:
    enabled: false
  {{- if .Location }}
  env:
    HCLOUD_LOAD_BALANCERS_LOCATION:
      value: "{{ .Location }}"
  {{- end }}
