# Three masters, etcd on servers of its own, and two kinds of worker.
apiVersion: hk/v1
kind: Cluster
name: shop
deletionProtection: true
kubernetes:
  version: 1.36
api:
  hostname: k8s.example.com
pools:
  - name: master
    roles: [master]
    count: 3
    hetzner: &spread
      type: cx23
      locations: [fsn1, nbg1, hel1]
  - name: etcd
    roles: [etcd]
    count: 3
    hetzner: *spread
  - name: web
    roles: [worker]
    count: 4
    hetzner:
      <<: *spread
      type: cx33
  - name: batch
    roles: [worker]
    count: 2
    hetzner: {type: cax31, locations: [fsn1]}
    labels: {workload: batch}
    taints: ["workload=batch:NoSchedule"]
firewall:
  rules:
    - {name: https, port: 443}
    - {name: node ports from the office, port: 30000-32767, from: [198.51.100.0/24]}
