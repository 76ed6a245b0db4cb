apiVersion: v2
name: kafkatest
description: An operator that tests whether a Kafka cluster keeps every record it acknowledged, at the speed you need.
type: application
version: 0.1.0
appVersion: 0.1.0
# The suffix -0 admits versions such as v1.29.4-eks-036c24b, which Helm takes for pre-releases.
kubeVersion: ">=1.29.0-0"
keywords: [kafka, testing, operator]
