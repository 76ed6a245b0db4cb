# Follows the vendor's documentation, and has not been run against it.
# The service account must be tied to an IAM role. `kafkatest check --print-acls=iam` prints its policy.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: msk
spec:
  cluster:
    bootstrapServers: b-1.example.000000.c1.kafka.eu-west-1.amazonaws.com:9098
    sasl: {mechanism: AWS_MSK_IAM, region: eu-west-1}
  pod:
    serviceAccountName: kafkatest-msk
