# Kills a partition's leader under load. Nothing may be lost, and writes must resume within 30 s.
# Try it with kafkatest run --sandbox. On your cluster, an administrator must allow it first: see docs/disruptions.md.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: leader-kill
spec:
  cluster:
    bootstrapServers: kafka:9092
  topic:
    config: {min.insync.replicas: 2}
  disruptions:
    - action: Crash
      target: {leaderOf: 0}
      thresholds: {maxProduceStall: 30s, maxIsrRecovery: 2m}
