# Follows the vendor's documentation, and has not been run against it.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: redpanda
spec:
  cluster:
    bootstrapServers: redpanda-0.redpanda.redpanda.svc.cluster.local:9093
    tls:
      ca: {secret: redpanda-default-cert, key: ca.crt}
    sasl:
      mechanism: SCRAM-SHA-512
      username: kafkatest
      password: {secret: kafkatest-redpanda, key: password}
