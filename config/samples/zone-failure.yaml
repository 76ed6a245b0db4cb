# Kills every broker in the zone of a partition's leader at once.
# An administrator must allow it first: see docs/disruptions.md.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: zone-failure
spec:
  cluster:
    bootstrapServers: kafka:9092
  topic:
    config: {min.insync.replicas: 2}
  disruptions:
    - action: CrashZone
      thresholds: {maxProduceStall: 30s, maxConsumeStall: 60s}
