# A compacted topic must agree with a plain map, after puts and deletes from four writers.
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
