# A follower gets a transaction's records, and is away when it is aborted. The other replicas compact away the abort
# marker. The next marker that the follower gets is a commit, so it serves the aborted records as committed.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: abort-marker-compacted
  annotations: {kafkatest.dev/expected-reason: ReplicaDiverged}
spec:
  type: Model
  cluster:
    sandbox: {version: 4.4.0}
  topic:
    partitions: 1
    replicationFactor: 3
    config: {min.insync.replicas: 2, delete.retention.ms: 3000, segment.ms: 1000, min.cleanable.dirty.ratio: 0.01}
  load: {rate: 20, duration: 50s, recordSize: 100}
  producer:
    transactions: {records: 10, abortPercent: 30}
  model: {keys: 100000, writers: 1, weights: {overwrite: 0, deleteExisting: 0, deleteMissing: 0, deleteAll: 0}}
  disruptions:
    - {action: Freeze, target: {followerOf: 0}, after: 2s, when: {request: abort}, duration: 22s}
