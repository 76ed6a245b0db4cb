# A fault sweep: two small transactions must recover from every fault at every point.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: sweep
spec:
  cluster:
    bootstrapServers: kafka:9092
  producer:
    transactions: {records: 3, abortPercent: 50}
  faults:
    sweep: true
