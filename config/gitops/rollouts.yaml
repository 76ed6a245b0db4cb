# An Argo Rollouts analysis that passes only on a Passed verdict. It runs the test in its own Job, and needs no operator.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: kafkatest
spec:
  metrics:
    - name: kafka-keeps-records
      provider:
        job:
          spec:
            backoffLimit: 0
            template:
              metadata:
                annotations: {karpenter.sh/do-not-disrupt: "true", cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
              spec:
                restartPolicy: Never
                automountServiceAccountToken: false
                securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
                containers:
                  - name: kafkatest
                    image: kafkatest:0.1.0
                    args: [run, /test/test.yaml]
                    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
                    volumeMounts: [{name: test, mountPath: /test}]
                volumes: [{name: test, configMap: {name: kafkatest-analysis}}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kafkatest-analysis
data:
  test.yaml: |
    apiVersion: kafkatest.dev/v1alpha1
    kind: KafkaTest
    metadata:
      name: analysis
    spec:
      type: RoundTrip
      cluster:
        bootstrapServers: kafka:9092
      thresholds:
        maxEndToEndLatency: {p99: 1s}
