# A canary in the namespace of a Strimzi cluster. The KafkaUser's name must match the install's allowedSecrets.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaCanary
metadata:
  name: my-cluster
spec:
  cluster:
    strimzi: {kafka: my-cluster, listener: tls, user: kafkatest}
