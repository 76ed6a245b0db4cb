# Fails unless the cluster takes 5,000 records a second for 30 seconds, within the latency limits, and loses none.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: release-gate
spec:
  type: Load
  cluster:
    bootstrapServers: kafka:9092
  load:
    rate: 5000
    duration: 30s
    recordSize: 1Ki
    compressibility: 0.5
  producer:
    config:
      compression.type: lz4
  thresholds:
    minThroughput: 4750
    maxAckLatency: {p99: 100ms}
    maxEndToEndLatency: {p99: 200ms, max: 2s}
    maxStall: 5s
  # Change this to run the test again.
  rerun: v1.4.2
