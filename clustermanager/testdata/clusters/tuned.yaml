apiVersion: hk/v1
kind: Cluster
name: shop
kubernetes:
  version: 1.34.3
  apiServer: {flags: {event-ttl: 4h}}
  controllerManager: {flags: {v: 2}}
  scheduler: {flags: {v: 2}}
  kubeProxy: {config: {mode: nftables}}
  oidc: {issuerURL: "https://login.example.com", clientID: kubernetes, usernameClaim: email}
  audit: {policy: "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata}]}"}
components: {containerd: 2.3.8, runc: 1.5.4, cni: 1.9.1, etcd: 3.6.18}
api: {hostname: k8s.example.com, extraNames: [192.0.2.100]}
ingress: {loadBalancer: {}}
hetzner: {network: {}}
pools:
  - {name: gate, roles: [bastion], count: 1, hetzner: {}}
  - {name: master, roles: [master], count: 1, hetzner: {private: true}}
  - {name: etcd, roles: [etcd], count: 1, hetzner: {private: true}}
  - {name: worker, roles: [worker], count: 1, hetzner: {}, kubelet: {maxPods: 200}}
nodes:
  automaticUpdates: true
  packages: [nfs-common]
  sysctls: {vm.max_map_count: 262144}
  files: [{path: /etc/motd, content: "Grüße & <all>\n"}]
  hooks:
    - {name: scratch, before: join, roles: [worker], script: install -d /srv/scratch}
    - {name: agent, after: network, unit: "[Service]\nExecStart=/usr/bin/agent\n"}
    - {name: stamp, container: {image: docker.io/library/busybox:1.37, command: [date]}}
firewall: {rules: [{name: node ports, protocol: udp, port: 30000-32767, from: [198.51.100.0/24]}]}
operators:
  - {name: ann, sshKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBdCVPf9Jt8du6FfFFpFitRK/ZCoQqSqMGesFImm4vp6]}
backups:
  schedule: daily
  s3: {endpoint: "https://s3.example.com", bucket: backups, accessKey: {fromEnv: PASSWORD}, secretKey: {fromEnv: PASSWORD}}
mirrors: {files: "https://files.example.com", images: "https://images.example.com"}
registries:
  - {host: registry.example.com, mirrors: ["https://cache.example.com"], username: puller, password: {fromEnv: PASSWORD}}
proxy: {url: "http://proxy.example.com:3128", username: nodes, password: {fromEnv: PASSWORD}, noProxy: [.example.com]}
