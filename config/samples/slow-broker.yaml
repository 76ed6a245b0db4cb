# Gives a leader a slow network, and then a lossy one. Nothing may be lost, and writes must go on.
# An administrator must allow it first: see docs/network.md.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: slow-broker
spec:
  cluster:
    bootstrapServers: kafka:9092
  disruptions:
    - action: Delay
      target: {leaderOf: 0}
      delay: 100ms
      direction: Out
      duration: 1m
      thresholds:
        maxLatencyDuring: {p99: 2s}
    - action: DropPackets
      target: {leaderOf: 0}
      percent: 2
      duration: 1m
      thresholds: {maxProduceStall: 10s}
