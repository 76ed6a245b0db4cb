# Follows the vendor's documentation, and has not been run against it.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: confluent-cloud
spec:
  cluster:
    bootstrapServers: pkc-00000.eu-west-1.aws.confluent.cloud:9092
    tls: {}
    sasl:
      mechanism: PLAIN
      usernameFrom: {secret: kafkatest-confluent, key: api-key}
      password: {secret: kafkatest-confluent, key: api-secret}
