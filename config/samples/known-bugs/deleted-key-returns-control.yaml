# The steps of deleted-key-returns.yaml. Tombstones are kept for a day, which is longer than the follower is away.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: deleted-key-returns-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  type: Model
  cluster:
    sandbox: {version: 4.4.0}
  topic:
    partitions: 1
    replicationFactor: 3
    config: {min.insync.replicas: 2, delete.retention.ms: 86400000, segment.ms: 1000, min.cleanable.dirty.ratio: 0.01}
  load: {rate: 40, duration: 45s, recordSize: 100}
  model: {keys: 100000, writers: 1, weights: {deleteAll: 0}}
  disruptions:
    - {action: Freeze, target: {followerOf: 0}, after: 3s, duration: 20s}
