# A load that spans a sync. The first Job starts it and returns once records are acknowledged. The second stops it, and fails the
# sync unless the verdict is Passed.
apiVersion: batch/v1
kind: Job
metadata:
  name: upgrade-gate-start
  annotations: {argocd.argoproj.io/hook: PreSync}
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations: {karpenter.sh/do-not-disrupt: "true", cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      restartPolicy: Never
      serviceAccountName: upgrade-gate
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: kafkatest
          image: kafkatest:0.1.0
          args: [submit, /test/test.yaml, --again, --until-producing]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: test, mountPath: /test}]
      volumes: [{name: test, configMap: {name: upgrade-gate}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: upgrade-gate-finish
  annotations: {argocd.argoproj.io/hook: PostSync}
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations: {karpenter.sh/do-not-disrupt: "true", cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      restartPolicy: Never
      serviceAccountName: upgrade-gate
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: kafkatest
          image: kafkatest:0.1.0
          args: [finish, upgrade-gate, --wait]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: upgrade-gate
  annotations: {argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/sync-wave: "-1"}
data:
  test.yaml: |
    apiVersion: kafkatest.dev/v1alpha1
    kind: KafkaTest
    metadata:
      name: upgrade-gate
    spec:
      type: Load
      cluster:
        bootstrapServers: kafka:9092
      # Longer than any sync.
      load: {rate: 500, duration: 2h}
      thresholds: {maxStall: 30s}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: upgrade-gate
  annotations: {argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/sync-wave: "-1"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: upgrade-gate
  annotations: {argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/sync-wave: "-1"}
rules:
  - apiGroups: [kafkatest.dev]
    resources: [kafkatests]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: upgrade-gate
  annotations: {argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/sync-wave: "-1"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: upgrade-gate}
subjects: [{kind: ServiceAccount, name: upgrade-gate}]
