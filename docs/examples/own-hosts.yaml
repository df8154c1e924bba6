# Your own machines only: behind a bastion, with a proxy as their way out.
apiVersion: hk/v1
kind: Cluster
name: rack
ssh:
  privateKey: ~/.ssh/id_ed25519
network:
  mesh: 172.28.0.0/22
  pods: 172.29.0.0/16
  services: 172.30.0.0/20
pools:
  - name: control
    roles: [master, worker]
    hosts:
      - &host {name: rack-1, address: 192.0.2.11, user: ops, bastion: "ops@gate.example.com:2222"}
      - {<<: *host, name: rack-2, address: 192.0.2.12}
      - {<<: *host, name: rack-3, address: 192.0.2.13}
  - name: office
    roles: [worker]
    hosts:
      - name: desk-1
        address: desk-1 # a Host of ~/.ssh/config
        behindNAT: true
proxy:
  url: http://proxy.example.com:3128
  username: nodes
  password: {fromEnv: PROXY_PASSWORD}
  noProxy: [.example.com]
registries:
  - host: docker.io
    mirrors: [https://registry.example.com/v2/dockerhub]
  - host: registry.example.com
    ca: {fromFile: ~/certs/example-ca.pem}
    username: puller
    password: {fromEnv: REGISTRY_PASSWORD}
