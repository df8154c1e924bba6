# A cluster for which doctor has no advice. It survives the loss of a location,
# has backups off its masters, and lets only your ranges reach SSH and the API.
apiVersion: hk/v1
kind: Cluster
name: shop
deletionProtection: true
api:
  hostname: k8s.example.com
dns:
  zone: example.com
  hetzner: {}
access:
  ssh: [198.51.100.0/24]
  api: [198.51.100.0/24]
pools:
  - name: master
    roles: [master]
    count: 3
    hetzner: {types: [cx23, cpx22], locations: [fsn1, nbg1, hel1]}
  - name: worker
    roles: [worker]
    count: 3
    hetzner: {types: [cx33, cpx32], locations: [fsn1, nbg1, hel1]}
    autoRepair: {}
backups:
  schedule: hourly
  retention: 48
  volumes: true
  s3:
    endpoint: https://fsn1.your-objectstorage.com
    bucket: shop-backups
    accessKey: {fromEnv: S3_ACCESS_KEY}
    secretKey: {fromEnv: S3_SECRET_KEY}
