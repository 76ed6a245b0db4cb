# The steps of read-then-gone.yaml on Kafka 3.9, whose high watermark stands still below min.insync.replicas.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: read-then-gone-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  cluster:
    sandbox: {version: 3.9.1, brokers: 2}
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
