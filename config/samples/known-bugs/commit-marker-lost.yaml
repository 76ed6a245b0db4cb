# KAFKA-20716. A follower gets a transaction's records, and is down when it is committed. After an unclean election it
# leads, with the transaction still open. The producer's next transaction is aborted, and takes the committed records
# with it.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: commit-marker-lost
  annotations: {kafkatest.dev/expected-reason: DataLoss}
spec:
  cluster:
    sandbox:
      version: 4.4.0
      config: {transaction.state.log.min.isr: 1}
  topic:
    partitions: 1
    replicationFactor: 2
    config: {min.insync.replicas: 1, unclean.leader.election.enable: true}
  load: {rate: 20, recordSize: 100}
  producer:
    transactions: {records: 10, abortPercent: 50}
  consumer: {assign: true}
  # The partition has no leader for a while.
  thresholds: {maxUnacknowledged: 10000}
  disruptions:
    - {action: Crash, target: {followerOf: 0}, after: 2s, when: {request: commit}, duration: 14s, overlap: true}
    - {action: Crash, target: {leaderOf: 0}, when: {request: produce}, duration: 20s, after: 2s}
