about: The default ingress controller, on node ports 30080 and 30443.
namespace: traefik
chart: {repository: https://traefik.github.io/charts, name: traefik, version: 41.3.0}
tested: true
values: |
  deployment:
    replicas: 2
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          app.kubernetes.io/name: traefik
  ingressClass:
    enabled: true
    isDefaultClass: true
  service:
    spec:
      type: NodePort
  ports:
    web:
      nodePort: 30080
      {{- if .ProxyProtocol }}
      # kube-proxy hides the balancer's address. From outside, the node firewall admits only the balancer.
      proxyProtocol:
        trustedIPs: [0.0.0.0/0]
      {{- end }}
    websecure:
      nodePort: 30443
      {{- if .ProxyProtocol }}
      proxyProtocol:
        trustedIPs: [0.0.0.0/0]
      {{- end }}
