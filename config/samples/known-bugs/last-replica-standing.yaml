# KIP-966. Both followers drop out of the ISR. The leader then loses power, comes back with a shorter log, and leads
# again. The followers cut their logs to match, so records are lost in spite of acks=all and min.insync.replicas=2.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: last-replica-standing
  annotations: {kafkatest.dev/expected-reason: DataLoss}
spec:
  cluster:
    sandbox: {version: 3.9.1}
  topic: {partitions: 1, replicationFactor: 3, config: {min.insync.replicas: 2}}
  load: {rate: 100, recordSize: 100}
  consumer: {assign: true}
  disruptions:
    - {action: Freeze, target: {followerOf: 0}, after: 1s, when: {acknowledged: 200}, overlap: true}
    - {action: Freeze, target: {followerOf: 0}, overlap: true}
    - {action: PowerLoss, target: {leaderOf: 0}, after: 2s}
