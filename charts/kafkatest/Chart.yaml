apiVersion: v2
name: kafkatest
description: An operator that tests whether a Kafka cluster keeps every record it acknowledged, at the speed you need.
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [kafka, testing, operator]
