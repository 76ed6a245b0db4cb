# Restarts each broker in turn. A graceful restart should stall writes only briefly.
# An administrator must allow it first: see docs/disruptions.md.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: rolling-restart
spec:
  cluster:
    bootstrapServers: kafka:9092
  topic:
    config: {min.insync.replicas: 2}
  disruptions:
    - action: Roll
      thresholds: {maxProduceStall: 5s, maxLatencyAfter: {p99: 500ms}}
