# Finds the producer settings with the highest throughput.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: tune
spec:
  type: Tune
  cluster:
    bootstrapServers: kafka:9092
  load:
    compressibility: 0.5
  tune:
    producer:
      linger.ms: [0, 20]
      compression.type: [none, lz4, zstd]
