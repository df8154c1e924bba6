# Dex starts only once the user's values give config.issuer and a connector.
about: An OpenID Connect provider for signing in to the cluster, on node port 32000.
namespace: dex
chart: {repository: https://charts.dexidp.io, name: dex, version: 0.24.0}
tested: true
requires: [dex-certificate]
ports: [32000]
values: |
  https:
    enabled: true
  service:
    type: NodePort
    ports:
      https:
        nodePort: 32000
  volumes:
    - name: tls
      secret:
        secretName: dex-tls
  volumeMounts:
    - name: tls
      mountPath: /etc/dex-tls
      readOnly: true
  config:
    web:
      tlsCert: /etc/dex-tls/tls.crt
      tlsKey: /etc/dex-tls/tls.key
    storage:
      type: kubernetes
      config:
        inCluster: true
    staticClients:
      - id: kubernetes
        name: Kubernetes
        public: true
        # Where kubelogin listens.
        redirectURIs:
          - http://localhost:8000
          - http://localhost:18000
