# Ten preferred elections on a healthy cluster. With acks=1 this is expected to fail with DataLoss: a new leader lacks
# the last records that the old one acknowledged. elections-acks-all.yaml loses none. See docs/maintenance.md.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: elections-acks-1
spec:
  cluster:
    bootstrapServers: kafka:9092
  topic:
    partitions: 6
    config: {min.insync.replicas: 2}
  load: {rate: 2000, recordSize: 100}
  producer:
    config: {acks: 1, linger.ms: 0}
  disruptions:
    - {action: MoveLeaders, repeat: 10, after: 1s}
