# One Hetzner server that is master and etcd, and runs the pods too.
apiVersion: hk/v1
kind: Cluster
name: solo
pools:
  - name: master
    roles: [master]
    count: 1
    hetzner: {}
