# The operator and its runners use the same image. See docs/install.md for how to get it.
image:
  repository: kafkatest
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. They must exist in the operator's namespace and in each one that runs tests.
  pullSecrets: []

# The namespaces whose KafkaTests and KafkaCanaries this release runs. Empty means all.
watchNamespaces: []

# One pod is the leader. The others take over if it stops renewing its Lease.
replicas: 2

# How many runs may load one Kafka cluster at a time.
runsPerCluster: 3

scheduler:
  # How often to look for scheduled tests that should start, or `off`.
  interval: 2s

# The reaper ends runs that are stuck.
reaper:
  # How often to look for stuck runs, or `off`.
  interval: 30s
  # How long a run's pod may take to start.
  startTimeout: 5m
  # How long a runner may report nothing.
  silenceTimeout: 2m
  # How long a run may wait for Strimzi's Kafka to be Ready.
  kafkaTimeout: 2h

# Globs of the service accounts that a test or a canary may name. Empty means none.
allowedServiceAccounts: ["kafkatest*"]
# Globs of the Secrets that a test or a canary may use. Its author can read these Secrets: see docs/security.md.
allowedSecrets: ["kafkatest*"]

# The Kafka clusters that tests may disrupt. The operator gets permission to evict and signal their pods: see docs/disruptions.md.
disruptions: []
#  - name: staging
#    namespace: kafka
#    selector: strimzi.io/cluster=my-cluster,strimzi.io/broker-role=true
#    from: [release-tests]
#    cluster: {bootstrapServers: "my-cluster-kafka-bootstrap:9092"}
#    # Also allows Isolate, Delay and DropPackets, which add a container with NET_ADMIN to a pod: see docs/network.md.
#    network: {controllerPort: 9090}

# For tests with `cluster.sandbox`, whose brokers run inside the runner's pod: see docs/sandbox.md.
sandbox:
  # The versions of Kafka that tests may name, each with an image from `make sandbox-image`. An Upgrade needs one image
  # for both of its versions. Build the images again for each new version of kafkatest.
  images: {}
  #  3.9.1: kafkatest-sandbox:0.1.0
  #  4.4.0: kafkatest-sandbox:0.1.0
  # How much one sandbox may keep on its node's disk.
  diskLimit: 10Gi

log:
  # json or text.
  format: json
  # A RUST_LOG filter, such as `info,kafkatest=debug`.
  level: info

# Resources, placement and annotations of the operator's pods. They do not apply to runners.
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 256Mi}
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}

monitoring:
  # serviceMonitor and rules need the Prometheus Operator. serviceMonitor also adds a PodMonitor for canaries.
  serviceMonitor: false
  rules: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # Labels for all these objects, so that Prometheus and Grafana select them.
  labels: {}
  # For the canaries' burn rate alerts, in percent: see docs/canary-metrics.md.
  objectives:
    # Writes that are acknowledged.
    availability: 99.9
    # Records that are read within the canary's lateAfter.
    latency: 99

# Lets the operator reach only DNS and the API server's ports, and be reached only for its metrics.
networkPolicy:
  enabled: false
  apiServerPorts: [443, 6443]
  # NetworkPolicy peers. Empty means anyone.
  metricsFrom: []

# ClusterRoles for users, named after the Deployment with the suffixes -viewer and -editor.
userRoles:
  enabled: false
  # Add them to Kubernetes' own view and edit roles.
  aggregate: false

crd:
  # Only one release in a cluster can own the CRDs.
  install: true
