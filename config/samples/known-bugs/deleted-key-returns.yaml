# A follower is away for longer than delete.retention.ms, while the other replicas compact away tombstones that it
# never got. It rejoins the ISR with values for keys that were deleted, and would serve them as a leader.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: deleted-key-returns
  annotations: {kafkatest.dev/expected-reason: ReplicaDiverged}
spec:
  type: Model
  cluster:
    sandbox: {version: 4.4.0}
  topic:
    partitions: 1
    replicationFactor: 3
    config: {min.insync.replicas: 2, delete.retention.ms: 3000, segment.ms: 1000, min.cleanable.dirty.ratio: 0.01}
  load: {rate: 40, duration: 45s, recordSize: 100}
  model: {keys: 100000, writers: 1, weights: {deleteAll: 0}}
  disruptions:
    - {action: Freeze, target: {followerOf: 0}, after: 3s, duration: 20s}
