about: metrics-server, for kubectl top and HorizontalPodAutoscalers.
namespace: kube-system
replacedBy: metrics-server
tested: true
# Version 0.9 needs Kubernetes 1.34.
manifest: |
  apiVersion: v1
  kind: ServiceAccount
  metadata: {name: metrics-server}
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: "hk:metrics-server"}
  rules:
    - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [nodes/metrics], verbs: [get]}
    - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
    - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: "hk:metrics-server"}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "hk:metrics-server"}
  subjects: [{kind: ServiceAccount, name: metrics-server, namespace: kube-system}]
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: "hk:metrics-server"}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
  subjects: [{kind: ServiceAccount, name: metrics-server, namespace: kube-system}]
  ---
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: "hk:metrics-reader"
    labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
  rules: [{apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [get, list, watch]}]
  ---
  apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1beta1.metrics.k8s.io}
  spec:
    group: metrics.k8s.io
    version: v1beta1
    groupPriorityMinimum: 100
    versionPriority: 100
    service: {name: metrics-server, namespace: kube-system}
    # It signs its own certificate, and is reached only over the mesh.
    insecureSkipTLSVerify: true
  ---
  apiVersion: v1
  kind: Service
  metadata: {name: metrics-server}
  spec: {selector: {k8s-app: metrics-server}, ports: [{name: https, port: 443, targetPort: 10250}]}
  ---
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: metrics-server}
  spec:
    selector: {matchLabels: {k8s-app: metrics-server}}
    template:
      metadata: {labels: {k8s-app: metrics-server}}
      spec:
        serviceAccountName: metrics-server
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
          - name: metrics-server
            image: registry.k8s.io/metrics-server/metrics-server:v0.8.1
            # It checks each kubelet's certificate, which the cluster's CA has signed.
            args: [--cert-dir=/tmp, --secure-port=10250, --kubelet-preferred-address-types=InternalIP, --kubelet-use-node-status-port, --metric-resolution=15s]
            # Its first figures take two rounds, which no command should wait for.
            readinessProbe: {httpGet: {path: "/readyz?exclude=metric-storage-ready", port: 10250, scheme: HTTPS}, periodSeconds: 2, timeoutSeconds: 5}
            resources: {requests: {cpu: 50m, memory: 100Mi}}
            volumeMounts: [{name: tmp, mountPath: /tmp}]
            securityContext:
              runAsNonRoot: true
              runAsUser: 65534
              readOnlyRootFilesystem: true
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              seccompProfile: {type: RuntimeDefault}
        volumes: [{name: tmp, emptyDir: {}}]
