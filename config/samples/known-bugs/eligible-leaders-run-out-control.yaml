# The steps of eligible-leaders-run-out.yaml. With flush.messages=1, the power loss takes nothing.
apiVersion: kafkatest.dev/v1alpha1
kind: KafkaTest
metadata:
  name: eligible-leaders-run-out-control
  annotations: {kafkatest.dev/expected-reason: Verified}
spec:
  cluster:
    sandbox: {version: 4.4.0}
  topic: {partitions: 1, replicationFactor: 3, config: {min.insync.replicas: 2, flush.messages: 1}}
  load: {rate: 100, recordSize: 100}
  consumer: {assign: true}
  disruptions:
    - {action: Freeze, target: {followerOf: 0}, after: 1s, when: {acknowledged: 200}, overlap: true}
    - {action: Crash, target: {followerOf: 0}, overlap: true}
    - {action: PowerLoss, target: {leaderOf: 0}, after: 2s}
