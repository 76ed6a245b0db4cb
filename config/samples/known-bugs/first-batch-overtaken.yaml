# KAFKA-15591 and KAFKA-19880. An idempotent producer's second batch reaches an empty partition before its first. The
# broker takes it, although its sequence number is not 0, and then refuses every retry of the first. That is a fatal
# error for librdkafka, and the sends that it has in flight fail.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: first-batch-overtaken
  annotations: {kafkatest.dev/expected-reason: Unavailable}
spec:
  cluster:
    sandbox: {version: 4.4.0, brokers: 1}
  topic: {partitions: 1}
  load: {records: 100, rate: 50, recordSize: 100}
  producer:
    config: {linger.ms: 0, max.in.flight.requests.per.connection: 5}
  faults:
    once:
      - {fault: DelayedRequest, operation: produce, occurrence: 1, overtaken: true}
