# The tests run once Kafka is ready, and the applications are rolled out only once the tests have passed.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: kafka-tests
  namespace: flux-system
spec:
  dependsOn: [{name: kafka}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./kafka-tests
  interval: 10m
  prune: true
  wait: true
  # Longer than the tests, with their time in the queue.
  timeout: 30m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: applications
  namespace: flux-system
spec:
  dependsOn: [{name: kafka-tests}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./applications
  interval: 10m
  prune: true
