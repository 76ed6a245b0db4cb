# Kills a partition's leader three times, so that each new leader is killed in turn.
# An administrator must allow it first: see docs/disruptions.md.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: leader-cascade
spec:
  cluster:
    bootstrapServers: kafka:9092
  topic:
    config: {min.insync.replicas: 2}
  disruptions:
    - action: Crash
      target: {leaderOf: 0}
      repeat: 3
      after: 5s
