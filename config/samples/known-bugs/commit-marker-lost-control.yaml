# The steps of commit-marker-lost.yaml. With no unclean election, the partition waits for the replica that has the
# marker.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: commit-marker-lost-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  cluster:
    sandbox:
      version: 4.4.0
      config: {transaction.state.log.min.isr: 1}
  topic:
    partitions: 1
    replicationFactor: 2
    config: {min.insync.replicas: 1}
  load: {rate: 20, recordSize: 100}
  producer:
    transactions: {records: 10, abortPercent: 50}
  consumer: {assign: true}
  # The partition has no leader for a while.
  thresholds: {maxUnacknowledged: 10000}
  disruptions:
    - {action: Crash, target: {followerOf: 0}, after: 2s, when: {request: commit}, duration: 14s, overlap: true}
    - {action: Crash, target: {leaderOf: 0}, when: {request: produce}, duration: 20s, after: 2s}
