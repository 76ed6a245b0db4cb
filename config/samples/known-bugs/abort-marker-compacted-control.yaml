# The steps of abort-marker-compacted.yaml. Markers are kept for a day, which is longer than the follower is away.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: abort-marker-compacted-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  type: Model
  cluster:
    sandbox: {version: 4.4.0}
  topic:
    partitions: 1
    replicationFactor: 3
    config: {min.insync.replicas: 2, delete.retention.ms: 86400000, segment.ms: 1000, min.cleanable.dirty.ratio: 0.01}
  load: {rate: 20, duration: 50s, recordSize: 100}
  producer:
    transactions: {records: 10, abortPercent: 30}
  model: {keys: 100000, writers: 1, weights: {overwrite: 0, deleteExisting: 0, deleteMissing: 0, deleteAll: 0}}
  disruptions:
    - {action: Freeze, target: {followerOf: 0}, after: 2s, when: {request: abort}, duration: 22s}
