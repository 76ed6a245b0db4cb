# As late-commit.yaml, but the commit's response is lost, and no request comes late. The client retries in the same way,
# and no aborted record is read. No setting or version of Kafka protects librdkafka from the late request.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: late-commit-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  cluster:
    sandbox: {version: 4.4.0, brokers: 1}
  topic: {partitions: 3}
  load: {records: 180, rate: unlimited, recordSize: 100}
  producer:
    transactions: {records: 30, abortPercent: 50}
  faults:
    once:
      - {fault: CommitUnknown, operation: commit, occurrence: 1}
