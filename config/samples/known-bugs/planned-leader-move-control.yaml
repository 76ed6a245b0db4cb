# The steps of planned-leader-move.yaml, with acks=all.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: planned-leader-move-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  cluster:
    sandbox: {version: 4.4.0}
  topic: {partitions: 1, replicationFactor: 3, config: {min.insync.replicas: 2}}
  load: {rate: 300, recordSize: 100}
  producer:
    config: {acks: all}
  consumer: {assign: true}
  disruptions:
    - {action: Delay, target: {leaderOf: 0}, from: [Brokers], direction: Out, delay: 300ms, after: 1s, overlap: true}
    - {action: MoveLeaders, after: 1s}
