apiVersion: hk/v1
kind: Cluster
name: shop
infrastructure: external
api: {loadBalancer: {}}
ingress: {loadBalancer: {}}
hetzner: {network: {}}
firewall: {rules: [{name: games, protocol: udp, port: 8000-8100}]}
pools:
  - {name: master, roles: [master], count: 1, hetzner: {type: cx23, image: debian-13, locations: [fsn1]}}
  - {name: worker, roles: [worker], count: 2, hetzner: {type: cx33, image: debian-13, locations: [fsn1, nbg1]}}
