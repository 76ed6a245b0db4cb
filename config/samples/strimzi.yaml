# Run against real listeners, with Kafka and KafkaUser resources written as Strimzi documents them; not against Strimzi.
# `kafkatest check --print-acls=strimzi` prints the KafkaUser.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: strimzi
spec:
  cluster:
    strimzi: {kafka: my-cluster, listener: tls, user: kafkatest}
