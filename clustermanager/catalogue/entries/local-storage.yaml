about: Unreplicated volumes in a node's /var/lib/hk-volumes, as the StorageClass local-path.
namespace: hk-storage
replacedBy: local-path
tested: true
manifest: |
  apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    name: local-path
    annotations:
      storageclass.kubernetes.io/is-default-class: "{{ not .OtherDefaultStorage }}"
      # Unlike a hostPath volume, a local one honours a pod's fsGroup.
      defaultVolumeType: local
  provisioner: hk/local-path
  volumeBindingMode: WaitForFirstConsumer
  ---
  apiVersion: v1
  kind: ServiceAccount
  metadata: {name: local-storage}
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: "hk:local-storage"}
  rules:
    - {apiGroups: [""], resources: [nodes, persistentvolumeclaims], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, update, patch, delete]}
    - {apiGroups: [""], resources: [events], verbs: [create, patch]}
    - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: "hk:local-storage"}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "hk:local-storage"}
  subjects: [{kind: ServiceAccount, name: local-storage, namespace: hk-storage}]
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: local-storage}
  rules:
    - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
    - {apiGroups: [""], resources: [configmaps, pods/log], verbs: [get]}
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: local-storage}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: local-storage}
  subjects: [{kind: ServiceAccount, name: local-storage, namespace: hk-storage}]
  ---
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: local-path-config}
  data:
    config.json: '{"nodePathMap": [{"node": "DEFAULT_PATH_FOR_NON_LISTED_NODES", "paths": ["/var/lib/hk-volumes"]}]}'
    # Pods of any user can write to their volume, and no user of the node but root can get to it.
    setup: 'mkdir -p -m 777 "$VOL_DIR" && chmod 700 "${VOL_DIR%/*}"'
    teardown: 'rm -rf "$VOL_DIR"'
    helperPod.yaml: |
      apiVersion: v1
      kind: Pod
      metadata: {name: helper}
      spec:
        priorityClassName: system-node-critical
        tolerations: [{operator: Exists}]
        containers:
          - name: helper
            image: docker.io/library/busybox:1.37.0
  ---
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: local-path-provisioner}
  spec:
    selector: {matchLabels: {app: local-path-provisioner}}
    template:
      metadata: {labels: {app: local-path-provisioner}}
      spec:
        serviceAccountName: local-storage
        priorityClassName: system-cluster-critical
        # On a master it keeps no worker from being scaled away.
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 100, preference: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]}}
        tolerations:
          - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
          - {key: CriticalAddonsOnly, operator: Exists}
          - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
          - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
        containers:
          - name: provisioner
            image: docker.io/rancher/local-path-provisioner:v0.0.37
            command: [local-path-provisioner, start, --provisioner-name=hk/local-path, --namespace=hk-storage, --service-account-name=local-storage]
            readinessProbe: {httpGet: {path: /health, port: 8080}, periodSeconds: 2}
            resources: {requests: {cpu: 10m, memory: 32Mi}}
            securityContext:
              runAsNonRoot: true
              runAsUser: 65534
              readOnlyRootFilesystem: true
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              seccompProfile: {type: RuntimeDefault}
