# A consume-transform-produce pipeline must output each record once, while responses are dropped and producers are fenced.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: exactly-once
spec:
  cluster:
    bootstrapServers: kafka:9092
  producer:
    transactions: {records: 100, abortPercent: 10, exactlyOnce: true}
  faults:
    preset: RetryHeavy
