# Workers follow their pods, from one warm spare, for at most 150 a month.
apiVersion: hk/v1
kind: Cluster
name: elastic
pools:
  - {name: master, roles: [master], count: 3, hetzner: {}}
  - name: worker
    roles: [worker]
    autoscale: {min: 1, max: 20, idle: 10m}
    spares: {count: 1, images: [nginx:1.29]}
    hetzner: {types: [cx33, cx43, cpx32]}
  - name: batch
    roles: [worker]
    autoscale: {max: 5}
    taints: ["batch=yes:NoSchedule"]
    hetzner: {type: cax31}
autoscale: {monthlyLimit: 150}
