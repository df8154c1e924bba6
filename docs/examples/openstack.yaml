# An HA cluster at OpenStack. Flavours, images and classes have other names in every cloud.
apiVersion: hk/v1
kind: Cluster
name: shop
api:
  loadBalancer: {}
pools:
  - name: master
    roles: [master]
    count: 3
    openstack: {flavor: m1.medium, image: debian-13, spread: anti-affinity}
  - name: worker
    roles: [worker]
    count: 2
    openstack:
      flavor: m1.large
      image: debian-13
      volume: {size: 80, type: ssd}
