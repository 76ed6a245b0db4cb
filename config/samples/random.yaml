# About a minute of random crashes, partitions, disk losses and maintenance, on a Kafka that the run starts for itself.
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
  load: {rate: 500, recordSize: 200}
  disruptionOptions:
    random: {duration: 1m}
