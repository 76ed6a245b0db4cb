# Traffic like an application's: a warm-up, a climb and a peak of keyed records, read by two groups.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: stages
spec:
  type: Load
  cluster:
    bootstrapServers: kafka:9092
  load:
    stages:
      - {name: warm-up, rate: 500, duration: 5s, warmUp: true}
      - {name: climb, rate: 500, rampTo: 5000, duration: 20s}
      - {name: peak, rate: 5MiB/s, duration: 20s}
    recordSize: 200
    maxRecordSize: 2Ki
    compressibility: 0.6
    keys: {count: 10000, distribution: Skewed}
    headers: {source: kafkatest}
  producer:
    count: 2
    config: {compression.type: zstd}
  consumer:
    groups: 2
