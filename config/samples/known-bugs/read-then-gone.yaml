# KAFKA-15583. With the ISR below min.insync.replicas, the high watermark passes records that only the leader has, and
# a consumer reads them. An unclean election then removes them. None was acknowledged.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: read-then-gone
  annotations: {kafkatest.dev/expected-reason: VanishedRecords}
spec:
  cluster:
    sandbox: {version: 3.6.1, brokers: 2}
  topic: {partitions: 1, replicationFactor: 2, config: {min.insync.replicas: 2}}
  load: {rate: 20, recordSize: 100}
  # The client gives these records up, and does not send them again.
  producer:
    config: {enable.idempotence: false, retries: 0, request.timeout.ms: 500, delivery.timeout.ms: 2000}
  consumer: {assign: true}
  thresholds: {maxUnacknowledged: 10000}
  disruptions:
    - {action: Freeze, target: {followerOf: 0}, after: 2s, duration: 16s, overlap: true}
    - {action: Crash, target: {leaderOf: 0}, when: {inSync: 1, elapsed: 2s}, overlap: true}
    # The election waits for the follower's freeze to end.
    - {action: MoveLeaders, clean: false, after: 2s}
