# Tested with real listeners and with Kafka and KafkaUser resources that follow Strimzi's documentation, but not with Strimzi itself.
# `kafkatest check --print-acls=strimzi` prints the KafkaUser.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: strimzi
spec:
  cluster:
    strimzi: {kafka: my-cluster, listener: tls, user: kafkatest}
