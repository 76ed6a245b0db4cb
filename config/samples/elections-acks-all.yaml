# Ten preferred elections on a healthy cluster. With acks=all no record is lost, so this passes.
# elections-acks-1.yaml is the same test with acks=1. See docs/maintenance.md.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: elections-acks-all
spec:
  cluster:
    bootstrapServers: kafka:9092
  topic:
    partitions: 6
    config: {min.insync.replicas: 2}
  load: {rate: 2000, recordSize: 100}
  producer:
    config: {acks: all, linger.ms: 0}
  disruptions:
    - {action: MoveLeaders, repeat: 10, after: 1s}
