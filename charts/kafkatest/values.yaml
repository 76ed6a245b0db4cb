# The operator and its runners use the same image. No registry holds it: see docs/install.md.
image:
  repository: kafkatest
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. They must exist in the operator's namespace and in each one that runs tests.
  pullSecrets: []

# The namespaces whose KafkaTests this release runs. Empty means all.
watchNamespaces: []

# The reaper ends runs that are stuck.
reaper:
  # The time between sweeps, or `off`.
  interval: 30s
  # How long a run's pod may take to start.
  startTimeout: 5m
  # How long a runner may report nothing.
  silenceTimeout: 2m

# Globs of the service accounts that a KafkaTest may name. Empty means none.
allowedServiceAccounts: ["kafkatest*"]

log:
  # json or text.
  format: json
  # A RUST_LOG filter, such as `info,kafkatest=debug`.
  level: info

# These five apply to the operator's pod, not to runners.
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 256Mi}
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}

crd:
  # Only one release in a cluster can own the CRD.
  install: true
