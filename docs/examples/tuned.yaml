# What the control plane and the nodes can be told.
apiVersion: hk/v1
kind: Cluster
name: tuned
kubernetes:
  version: 1.34.3
  apiServer:
    flags: {event-ttl: 4h, profiling: false}
  oidc:
    issuerURL: https://login.example.com
    clientID: kubernetes
    usernameClaim: email
    groupsClaim: groups
    groupsPrefix: "oidc:"
  audit:
    policy: |
      apiVersion: audit.k8s.io/v1
      kind: Policy
      rules:
        - level: Metadata
pools:
  - name: master
    roles: [master]
    count: 3
    hetzner: {}
  - name: search
    roles: [worker]
    count: 2
    hetzner: {type: cx43}
    sysctls:
      vm.max_map_count: 262144
    kubelet:
      evictionHard: {memory.available: 1Gi}
nodes:
  automaticUpdates: false
  packages: [nfs-common]
  kubelet:
    maxPods: 200
    evictionHard: {memory.available: 200Mi, nodefs.available: 10%}
  cloudInit: |
    #cloud-config
    timezone: Europe/Berlin
  files:
    - path: /etc/motd
      mode: 0644
      content: |
        This node is managed by hk.
    - path: /etc/agent/token
      roles: [worker]
      content: {fromEnv: AGENT_TOKEN}
  hooks:
    - name: scratch
      before: join
      roles: [worker]
      script: |
        set -eu
        install -d -m 1777 /srv/scratch
    - name: stamp
      container:
        image: docker.io/library/busybox:1.37
        command: [sh, -c, "date > /host/var/log/joined"]
