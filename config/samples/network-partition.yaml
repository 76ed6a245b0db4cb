# Cuts a partition's leader off from the other brokers and the controllers, but not from clients. Nothing may be lost.
# With `producer: {config: {acks: 1}}`, the test fails: the old leader acknowledges records that it later truncates.
# An administrator must allow it first: see docs/network.md.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: network-partition
spec:
  cluster:
    bootstrapServers: kafka:9092
  topic:
    config: {min.insync.replicas: 2}
  disruptions:
    - action: Isolate
      target: {leaderOf: 0}
      from: [Brokers, Controllers]
      duration: 30s
      thresholds: {maxProduceStall: 1m, maxIsrRecovery: 3m}
