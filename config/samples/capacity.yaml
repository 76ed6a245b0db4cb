# Finds the highest rate that two workers can send with a p99 ack latency of 100 ms.
# It fails if that is below 5,000 records a second.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: capacity
spec:
  type: Capacity
  cluster:
    bootstrapServers: kafka:9092
  load:
    workers: 2
  thresholds:
    maxAckLatency: {p99: 100ms}
    minThroughput: 5000
