# KAFKA-14884 (KIP-890). The network delays a produce request and loses its retries, until the client gives up and aborts.
# The request arrives after the abort marker, and the next transaction commits its 10 records. Kafka before 3.6 always
# takes such a request, and later versions do with this setting.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: late-produce
  annotations: {kafkatest.dev/expected-reason: AbortedRead}
spec:
  cluster:
    sandbox:
      version: 4.4.0
      brokers: 1
      config: {transaction.partition.verification.enable: false}
  topic: {partitions: 1}
  load: {records: 180, rate: unlimited, recordSize: 100}
  producer:
    transactions: {records: 30, abortPercent: 50}
    config: {delivery.timeout.ms: 6000}
  faults:
    once:
      # A transaction is three produce operations, so this is the last of the first transaction that aborts.
      - {fault: DelayedRequest, operation: produce, occurrence: 6, duration: 1m}
