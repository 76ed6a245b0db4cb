# As late-produce.yaml, but with Kafka's default: the leader asks the coordinator whether the transaction is open, and
# refuses the late request.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: late-produce-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  cluster:
    sandbox:
      version: 4.4.0
      brokers: 1
      config: {transaction.partition.verification.enable: true}
  topic: {partitions: 1}
  load: {records: 180, rate: unlimited, recordSize: 100}
  producer:
    transactions: {records: 30, abortPercent: 50}
    config: {delivery.timeout.ms: 6000}
  faults:
    once:
      # A transaction is three produce operations, so this is the last of the first transaction that aborts.
      - {fault: DelayedRequest, operation: produce, occurrence: 6, duration: 1m}
