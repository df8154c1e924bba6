about: Enforces NetworkPolicy on a pod network that does not, and fails closed.
namespace: kube-system
enforcesPolicy: true
failsClosed: true
tested: true
packages: [bash-static]
manifest: |
  apiVersion: v1
  kind: ServiceAccount
  metadata: {name: kube-network-policies}
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: "hk:kube-network-policies"}
  rules:
    - {apiGroups: [""], resources: [pods, namespaces], verbs: [list, watch]}
    - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: "hk:kube-network-policies"}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "hk:kube-network-policies"}
  subjects: [{kind: ServiceAccount, name: kube-network-policies, namespace: kube-system}]
  ---
  apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: kube-network-policies}
  spec:
    selector: {matchLabels: {app: kube-network-policies}}
    template:
      metadata: {labels: {app: kube-network-policies, k8s-app: kube-network-policies}}
      spec:
        serviceAccountName: kube-network-policies
        priorityClassName: system-node-critical
        hostNetwork: true
        tolerations: [{operator: Exists}]
        containers:
          - name: kube-network-policies
            image: registry.k8s.io/networking/kube-network-policies:v1.2.0
            # On SIGTERM it would remove its rules, and so allow everything. So the node's own
            # shell takes that signal and kills it, and tells the node's guard whenever it has ended.
            command: [/hk/bash, -c, 'trap "kill -KILL \$!" TERM; /bin/netpol "$@" & wait $!; wait; echo >/hk/run/ended; exit 1', enforcer]
            args: [--fail-open=false, --nfqueue-id=98, --hostname-override=$(NODE), --metrics-bind-address=127.0.0.1:9080]
            env:
              - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
              # The node's own balancer, which works before kube-proxy does.
              - {name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1}
              - {name: KUBERNETES_SERVICE_PORT, value: "16443"}
            resources: {requests: {cpu: 50m, memory: 50Mi}}
            securityContext: {privileged: true}
            volumeMounts:
              - {name: shell, mountPath: /hk/bash, readOnly: true}
              - {name: guard, mountPath: /hk/run}
              # From containerd it learns a pod's address before the pod starts.
              - {name: nri, mountPath: /var/run/nri}
              - {name: netns, mountPath: /var/run/netns, mountPropagation: HostToContainer}
        volumes:
          - {name: shell, hostPath: {path: /bin/bash-static, type: File}}
          - {name: guard, hostPath: {path: /run/hk-policy, type: DirectoryOrCreate}}
          - {name: nri, hostPath: {path: /var/run/nri}}
          - {name: netns, hostPath: {path: /var/run/netns}}
