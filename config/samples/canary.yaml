# A small run every five minutes. It never waits in the queue, and the status keeps its last verdict between runs.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: canary
spec:
  type: RoundTrip
  cluster:
    bootstrapServers: kafka:9092
  schedule: "*/5 * * * *"
  historyLimit: 50
  thresholds:
    maxEndToEndLatency: {p99: 500ms}
