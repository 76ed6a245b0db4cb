# The smallest test: 100,000 records of 1 KiB, with acks=all, each one checked.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: smoke
spec:
  cluster:
    bootstrapServers: kafka:9092
