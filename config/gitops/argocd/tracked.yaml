# A gate in a later sync wave than Kafka. It is tracked and not a hook, so it keeps its history and its baseline.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: release-gate
  annotations:
    argocd.argoproj.io/sync-wave: "10"
spec:
  cluster:
    bootstrapServers: kafka:9092
  thresholds:
    regression: {}
  # Have your pipeline set this to the release or the commit.
  rerun: v1.4.2
