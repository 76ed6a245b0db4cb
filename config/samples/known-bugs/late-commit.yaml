# KAFKA-17754. The network delays a commit request, and the client's retry commits the transaction. The delayed request
# arrives just before the client aborts its next transaction, and commits that one too: consumers get its 30 records.
# An EndTxn request before v5 does not say which transaction it ends, and librdkafka sends v1.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: late-commit
  annotations: {kafkatest.dev/expected-reason: AbortedRead}
spec:
  cluster:
    sandbox: {version: 4.4.0, brokers: 1}
  topic: {partitions: 3}
  load: {records: 180, rate: unlimited, recordSize: 100}
  producer:
    transactions: {records: 30, abortPercent: 50}
  faults:
    once:
      - {fault: DelayedRequest, operation: commit, occurrence: 1}
