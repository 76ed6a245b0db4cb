# KAFKA-20554. No broker fails. The followers are a little behind when a preferred election moves the leader, and what
# the old leader had acknowledged alone, at acks=1, is cut from its log.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: planned-leader-move
  annotations: {kafkatest.dev/expected-reason: DataLoss}
spec:
  cluster:
    sandbox: {version: 4.4.0}
  topic: {partitions: 1, replicationFactor: 3, config: {min.insync.replicas: 2}}
  load: {rate: 300, recordSize: 100}
  producer:
    config: {acks: 1, enable.idempotence: false, linger.ms: 0}
  consumer: {assign: true}
  disruptions:
    - {action: Delay, target: {leaderOf: 0}, from: [Brokers], direction: Out, delay: 300ms, after: 1s, overlap: true}
    - {action: MoveLeaders, after: 1s}
