# The steps of last-replica-standing.yaml on Kafka 4.4. With eligible leader replicas, the partition waits for a whole
# copy.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: last-replica-standing-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  cluster:
    sandbox: {version: 4.4.0}
  topic: {partitions: 1, replicationFactor: 3, config: {min.insync.replicas: 2}}
  load: {rate: 100, recordSize: 100}
  consumer: {assign: true}
  disruptions:
    - {action: Freeze, target: {followerOf: 0}, after: 1s, when: {acknowledged: 200}, overlap: true}
    - {action: Freeze, target: {followerOf: 0}, overlap: true}
    - {action: PowerLoss, target: {leaderOf: 0}, after: 2s}
