# Writes to one cluster, and verifies behind MirrorMaker 2 on another. Both topics must exist, and be mirrored.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: mirror
spec:
  cluster:
    bootstrapServers: primary:9092
  topic:
    name: probe
  readFrom:
    cluster:
      bootstrapServers: standby:9092
    topic: primary.probe
  load: {rate: 1000, duration: 1m}
  thresholds:
    maxEndToEndLatency: {p99: 2s}
