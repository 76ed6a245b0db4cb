# KAFKA-17754. The network delays an abort request, and the client's retry aborts the transaction. The delayed request
# arrives in the middle of the next transaction, and aborts the 10 records that it has so far. Kafka takes the other 20
# for a new transaction, and confirms the commit.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: late-abort
  annotations: {kafkatest.dev/expected-reason: DataLoss}
spec:
  cluster:
    sandbox: {version: 4.4.0, brokers: 1}
  topic: {partitions: 3}
  load: {records: 180, rate: unlimited, recordSize: 100}
  producer:
    transactions: {records: 30, abortPercent: 50}
  faults:
    once:
      - {fault: DelayedRequest, operation: abort, occurrence: 1}
