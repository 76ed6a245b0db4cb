# A consume-transform-produce pipeline must output each record once, while answers are lost and producers fenced.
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
