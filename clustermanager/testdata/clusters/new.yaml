apiVersion: hk/v1
kind: Cluster
name: shop
kubernetes: {version: 1.37.3}
components: {containerd: 2.3.8, runc: 1.5.4, cni: 1.9.1, etcd: 3.6.18}
network: {policy: on}
pools:
  - {name: master, roles: [master], count: 1, hetzner: {}}
  - {name: worker, roles: [worker], count: 1, hetzner: {}}
