# As first-batch-overtaken.yaml, but with one request in flight. No batch can overtake the first, and every send succeeds.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: first-batch-overtaken-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  cluster:
    sandbox: {version: 4.4.0, brokers: 1}
  topic: {partitions: 1}
  load: {records: 100, rate: 50, recordSize: 100}
  producer:
    config: {linger.ms: 0, max.in.flight.requests.per.connection: 1}
  faults:
    once:
      - {fault: DelayedRequest, operation: produce, occurrence: 1, overtaken: true}
