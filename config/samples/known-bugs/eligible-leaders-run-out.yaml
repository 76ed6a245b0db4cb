# Past what KIP-966 promises. One follower is away, the other crashes, and the leader loses power. No replica is
# eligible any more, so Kafka elects the last leader, and the crashed follower's whole copy is thrown away.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: eligible-leaders-run-out
  annotations: {kafkatest.dev/expected-reason: DataLoss}
spec:
  cluster:
    sandbox: {version: 4.4.0}
  topic: {partitions: 1, replicationFactor: 3, config: {min.insync.replicas: 2}}
  load: {rate: 100, recordSize: 100}
  consumer: {assign: true}
  disruptions:
    - {action: Freeze, target: {followerOf: 0}, after: 1s, when: {acknowledged: 200}, overlap: true}
    - {action: Crash, target: {followerOf: 0}, overlap: true}
    - {action: PowerLoss, target: {leaderOf: 0}, after: 2s}
