# A compacted topic must match an in-memory map, after puts and deletes from four producers.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: model
spec:
  type: Model
  cluster:
    bootstrapServers: kafka:9092
  faults:
    preset: All
