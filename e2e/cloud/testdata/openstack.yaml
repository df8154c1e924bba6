apiVersion: hk/v1
kind: Cluster
name: shop
infrastructure: external
api: {loadBalancer: {}}
ingress: {loadBalancer: {}}
firewall: {rules: [{name: games, protocol: udp, port: 8000-8100}]}
pools:
  - {name: master, roles: [master], count: 1, openstack: {flavor: m1.medium, image: debian-13}}
  - {name: worker, roles: [worker], count: 1, openstack: {flavor: b1.medium, image: debian-13, zones: [az2], volume: {size: 20, type: ssd}}}
