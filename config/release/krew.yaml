apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: kafkatest
spec:
  version: v@VERSION@
  homepage: @HOMEPAGE@
  shortDescription: Test that Kafka keeps acknowledged records
  description: |
    Submits KafkaTests to the kafkatest operator, follows their runs and prints
    their reports. It also runs a test from this machine, with no operator.
  platforms:
