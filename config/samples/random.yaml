# About half a minute of random crashes, partitions, disk losses and maintenance, on a Kafka that the run starts for itself.
# With these settings Kafka must survive them all. Each run draws a new seed, and one that does not pass prints its steps.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: random
spec:
  cluster:
    sandbox:
      version: 4.4.0
      config: {min.insync.replicas: 2}
  topic: {partitions: 3}
  # Few requests, so that a small machine has CPU left to restart a broker.
  producer: {config: {linger.ms: 300}}
  load: {rate: 100, recordSize: 200}
  disruptionOptions:
    random: {duration: 30s}
