# Generated from charts/kafkatest by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: kafkatest-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kafkatests.kafkatest.dev
spec:
  group: kafkatest.dev
  names:
    kind: KafkaTest
    plural: kafkatests
    shortNames:
    - kt
    singular: kafkatest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.records.acked
      name: Records
      type: integer
    - jsonPath: .status.records.lost
      name: Lost
      type: integer
    - jsonPath: .status.latency.ack.p99Ms
      name: Ack-p99-ms
      type: number
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Checks that a Kafka cluster keeps every record that it acknowledged, at the
          speed asked.
        properties:
          spec:
            description: >-
              The test to run. A change to anything but `schedule`, `timeZone`, `suspend` and
              `historyLimit` cancels the run in progress and clears the verdict.
            properties:
              audit:
                description: >-
                  Settings for the audit, which reads the log again after the load and checks
                  every record.
                properties:
                  replicas:
                    description: "The replicas that the audit reads. `All` reads the leader and then each in-sync follower, which must serve the same records. `Leader` reads only the leader. Default: All, except for Stress, Capacity and Tune."
                    enum:
                    - All
                    - Leader
                    type: string
                type: object
              client:
                description: >-
                  The Kafka client to use. `Librdkafka` is the one that applications use.
                  `Native` is several times as fast, but joins no group and has no transactions or faults.
                  `Auto`, the default, chooses Native where the rate is unlimited or searched for,
                  unless the test needs librdkafka.
                enum:
                - Auto
                - Librdkafka
                - Native
                type: string
              cluster:
                description: The Kafka cluster to test.
                properties:
                  bootstrapServers:
                    description: >-
                      The brokers to connect to first, as `host:port` with commas between. The port
                      defaults to 9092.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  prefix:
                    description: "What the names of the run's own topics, groups and transactional ids start with. Default: `kafkatest-`."
                    maxLength: 100
                    minLength: 1
                    pattern: ^[a-zA-Z0-9._-]+$
                    type: string
                  sandbox:
                    description: >-
                      Starts a disposable Apache Kafka for each run, as processes beside the runner,
                      and tests that. `{}` is three brokers of Kafka 4.4.0.
                    properties:
                      brokers:
                        description: "The number of brokers, up to 9. Their ids start at 1, and their racks are zone-a, zone-b and zone-c in turn. Default: 3."
                        format: int64
                        maximum: 9.0
                        minimum: 1.0
                        type: integer
                      config:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: >-
                          Kafka settings for every broker and controller, such as `min.insync.replicas`.
                          Settings that name a class, a file, an address or a node are refused, and so is
                          one that this version of Kafka does not have.
                        maxProperties: 64
                        type: object
                      controllers:
                        description: "The number of KRaft controllers, up to 5. Each is a process of its own, and their ids start at 101. Default: 1."
                        format: int64
                        maximum: 5.0
                        minimum: 1.0
                        type: integer
                      features:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: "The feature levels that the cluster is formatted with, such as `eligible.leader.replicas.version: 0`. `metadata.version` takes a release, such as `3.7-IV4`. Default: those of a new cluster of this version."
                        maxProperties: 64
                        type: object
                      version:
                        description: "The release of Apache Kafka, with its patch level, such as `3.9.1`. It must be 3.3 or later. Default: 4.4.0."
                        maxLength: 8
                        pattern: ^(3\.([3-9]|[1-9][0-9])|([4-9]|[1-9][0-9])\.[0-9]{1,2})\.[0-9]{1,2}$
                        type: string
                    type: object
                  sasl:
                    description: Logs in with SASL.
                    properties:
                      mechanism:
                        description: "The SASL mechanism: `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `OAUTHBEARER` or `AWS_MSK_IAM`."
                        enum:
                        - PLAIN
                        - SCRAM-SHA-256
                        - SCRAM-SHA-512
                        - OAUTHBEARER
                        - AWS_MSK_IAM
                        type: string
                      oauth:
                        description: >-
                          Where `OAUTHBEARER` gets its tokens, with the username and password as client
                          credentials.
                        properties:
                          audience:
                            description: The audience to request for the token.
                            type: string
                          ca:
                            description: "The root certificates to trust for `tokenEndpoint`, in PEM. Default: the system's roots."
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          extensions:
                            additionalProperties:
                              type: string
                            description: SASL extensions, such as Confluent Cloud's `logicalCluster`.
                            type: object
                          scope:
                            description: The scope to request for the token.
                            type: string
                          tokenEndpoint:
                            description: The URL at which the OAuth provider issues tokens.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - tokenEndpoint
                        type: object
                      password:
                        description: >-
                          The password, the OAuth client secret, or the AWS secret access key. With
                          `AWS_MSK_IAM` and no username or password, the pod's own AWS identity is used.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      region:
                        description: The cluster's AWS region, for `AWS_MSK_IAM`.
                        maxLength: 40
                        minLength: 1
                        type: string
                      username:
                        description: "A number or a string: the user, the OAuth client id, or the AWS access key id."
                        x-kubernetes-preserve-unknown-fields: true
                      usernameFrom:
                        description: >-
                          The user, the OAuth client id, or the AWS access key id, read from a Secret in
                          place of `username`.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                    required:
                    - mechanism
                    type: object
                  strimzi:
                    description: >-
                      Takes the address, the trusted certificates and the credentials from Strimzi's
                      resources in the test's namespace.
                    properties:
                      kafka:
                        description: >-
                          The name of the Kafka resource. The run waits until that resource is Ready at
                          its current generation.
                        maxLength: 253
                        minLength: 1
                        type: string
                      listener:
                        description: The name of one of the Kafka resource's listeners.
                        maxLength: 63
                        minLength: 1
                        type: string
                      user:
                        description: >-
                          The name of a KafkaUser, for a listener with `tls` or `scram-sha-512`
                          authentication.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - kafka
                    - listener
                    type: object
                  tls:
                    description: Connects with TLS. `{}` trusts the system's root certificates.
                    properties:
                      ca:
                        description: "The certificates to trust, in PEM: roots, intermediates or the brokers' own. They may be in any Secret of the namespace. Default: the system's roots."
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      caPem:
                        description: The certificates to trust, written out in PEM, in place of `ca`.
                        maxLength: 65536
                        type: string
                      certificate:
                        description: The client's certificate and its chain, in PEM, for mutual TLS.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      key:
                        description: The private key of the client's certificate, in PEM.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      keyPassword:
                        description: >-
                          The password of an encrypted `key`, or of the key in a JKS keystore if it
                          differs from `keystorePassword`.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      keystore:
                        description: >-
                          A JKS or PKCS12 store with the client's key and certificate, in place of
                          `certificate` and `key`.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      keystorePassword:
                        description: The keystore's password.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      skipHostnameCheck:
                        description: >-
                          If true, a trusted certificate is accepted even if it does not name the broker.
                          Anyone who has such a certificate can then pose as the broker.
                        type: boolean
                      truststore:
                        description: A JKS or PKCS12 store of the certificates to trust, in place of `ca`.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      truststorePassword:
                        description: The truststore's password. A JKS truststore can be read without it.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set one of bootstrapServers, strimzi and sandbox
                  rule: has(self.sandbox) || has(self.bootstrapServers) != has(self.strimzi)
                - fieldPath: .tls
                  message: set ca or caPem, not both
                  rule: "!(has(self.tls) && has(self.tls.ca) && has(self.tls) && has(self.tls.caPem))"
                - fieldPath: .tls
                  message: mutual TLS needs both certificate and key
                  rule: "!((has(self.tls) && has(self.tls.certificate) && !(has(self.tls) && has(self.tls.key)) || has(self.tls) && has(self.tls.key) && !(has(self.tls) && has(self.tls.certificate))))"
                - fieldPath: .tls
                  message: set truststore or a PEM ca, not both
                  rule: "!(has(self.tls) && has(self.tls.truststore) && (has(self.tls) && has(self.tls.ca) || has(self.tls) && has(self.tls.caPem)))"
                - fieldPath: .tls
                  message: set keystore, or certificate and key, not both
                  rule: "!(has(self.tls) && has(self.tls.keystore) && has(self.tls) && has(self.tls.key))"
                - fieldPath: .tls
                  message: truststorePassword has no effect without truststore
                  rule: "!(has(self.tls) && has(self.tls.truststorePassword) && !(has(self.tls) && has(self.tls.truststore)))"
                - fieldPath: .tls
                  message: keystorePassword has no effect without keystore
                  rule: "!(has(self.tls) && has(self.tls.keystorePassword) && !(has(self.tls) && has(self.tls.keystore)))"
                - fieldPath: .tls
                  message: keyPassword has no effect without key or keystore
                  rule: "!(has(self.tls) && has(self.tls.keyPassword) && !(has(self.tls) && has(self.tls.key)) && !(has(self.tls) && has(self.tls.keystore)))"
                - fieldPath: .sasl
                  message: set username or usernameFrom, not both
                  rule: "!(has(self.sasl) && has(dyn(self.sasl).username) && has(self.sasl) && has(self.sasl.usernameFrom))"
                - fieldPath: .sasl
                  message: needs both username and password
                  rule: "!(((has(self.sasl) && has(dyn(self.sasl).username) || has(self.sasl) && has(self.sasl.usernameFrom)) && !(has(self.sasl) && has(self.sasl.password)) || has(self.sasl) && has(self.sasl.password) && !((has(self.sasl) && has(dyn(self.sasl).username) || has(self.sasl) && has(self.sasl.usernameFrom)))))"
                - fieldPath: .sasl
                  message: needs a username and a password
                  rule: "!(has(self.sasl) && !(has(self.sasl) && has(self.sasl.password)) && !(has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['AWS_MSK_IAM']))"
                - fieldPath: .sasl
                  message: OAUTHBEARER needs oauth.tokenEndpoint, and no other mechanism takes oauth
                  rule: "!((has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['OAUTHBEARER'] && !(has(self.sasl) && has(self.sasl.oauth)) || has(self.sasl) && has(self.sasl.oauth) && !(has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['OAUTHBEARER'])))"
                - fieldPath: .sasl
                  message: AWS_MSK_IAM needs a region, and no other mechanism takes one
                  rule: "!((has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['AWS_MSK_IAM'] && !(has(self.sasl) && has(self.sasl.region)) || has(self.sasl) && has(self.sasl.region) && !(has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['AWS_MSK_IAM'])))"
              consumer:
                description: >-
                  Settings for the consumer, which reads the records while the load runs and
                  measures end-to-end latency.
                properties:
                  assign:
                    description: >-
                      If true, the consumer is assigned its partitions and joins no group, so it
                      needs no ACL on a group.
                    type: boolean
                  config:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: >-
                      Consumer properties, by their librdkafka or Java names. The reference lists
                      those that are allowed.
                    type: object
                  count:
                    description: "The number of members of each group in each worker, at most the worker's number of partitions. Default: 1, or with the Native client one for every two cores, divided among the groups."
                    format: int64
                    maximum: 32.0
                    minimum: 1.0
                    type: integer
                  group:
                    description: "A consumer group to use and keep. It resumes from its committed offsets, and several workers share it. A group that an application uses is refused. Default: a group of the run's own, which the run removes; with several workers, no group."
                    maxLength: 249
                    minLength: 1
                    type: string
                  groups:
                    description: "The number of consumer groups, each of which reads every record. All but the first are the run's own. Default: 1."
                    format: int64
                    maximum: 8.0
                    minimum: 1.0
                    type: integer
                type: object
                x-kubernetes-validations:
                - fieldPath: .config
                  message: >-
                    holds a property that is not allowed; use only fetch.max.bytes,
                    fetch.min.bytes, fetch.wait.max.ms, group.protocol, group.remote.assignor,
                    heartbeat.interval.ms, isolation.level, max.partition.fetch.bytes, max.poll.interval.ms,
                    partition.assignment.strategy, queued.max.messages.kbytes, queued.min.messages,
                    session.timeout.ms, client.id, client.rack, connections.max.idle.ms, metadata.max.age.ms,
                    reconnect.backoff.ms, reconnect.backoff.max.ms, retry.backoff.ms,
                    retry.backoff.max.ms, socket.keepalive.enable, socket.nagle.disable, socket.receive.buffer.bytes,
                    socket.send.buffer.bytes, socket.timeout.ms
                  rule: "!has(dyn(self).config) || size(dyn(self).config) == size([\"fetch.max.bytes\",\"fetch.min.bytes\",\"fetch.wait.max.ms\",\"fetch.max.wait.ms\",\"group.protocol\",\"group.remote.assignor\",\"heartbeat.interval.ms\",\"isolation.level\",\"max.partition.fetch.bytes\",\"fetch.message.max.bytes\",\"max.poll.interval.ms\",\"partition.assignment.strategy\",\"queued.max.messages.kbytes\",\"queued.min.messages\",\"session.timeout.ms\",\"client.id\",\"client.rack\",\"connections.max.idle.ms\",\"metadata.max.age.ms\",\"reconnect.backoff.ms\",\"reconnect.backoff.max.ms\",\"retry.backoff.ms\",\"retry.backoff.max.ms\",\"socket.keepalive.enable\",\"socket.nagle.disable\",\"socket.receive.buffer.bytes\",\"receive.buffer.bytes\",\"socket.send.buffer.bytes\",\"send.buffer.bytes\",\"socket.timeout.ms\"].filter(name, dyn(self).config[?name].hasValue()))"
              disruptionOptions:
                description: Options that apply to all of `disruptions`.
                properties:
                  cluster:
                    description: >-
                      The cluster to disrupt, by its name in the chart's `disruptions`. Needed only
                      if several of those allow the test's namespace.
                    maxLength: 40
                    minLength: 1
                    type: string
                  dryRun:
                    description: >-
                      List the brokers that each step would hit, and whether the safety check allows
                      it. No broker is touched, and the run is Inconclusive.
                    type: boolean
                  patience:
                    description: "How long to wait for a healthy cluster, before each disruption and after it. Default: 5m."
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                      rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                  random:
                    description: "In a sandbox: generates the steps from a seed, in place of `disruptions`. Kafka must survive them all with three replicas, `min.insync.replicas=2` and `acks=all`."
                    properties:
                      actions:
                        description: "The actions to draw from: any but `Command`, `DropPackets` and `Upgrade`. Default: all that suit the test."
                        items:
                          enum:
                          - Crash
                          - Freeze
                          - Evict
                          - Roll
                          - CrashZone
                          - MoveLeaders
                          - Reassign
                          - AddPartitions
                          - RestartConsumers
                          - Command
                          - Isolate
                          - Delay
                          - DropPackets
                          - PowerLoss
                          - WipeDisk
                          - Upgrade
                          type: string
                        maxItems: 16
                        minItems: 1
                        type: array
                      duration:
                        description: "About how long the steps take together, from 20s to 10m. Default: 1m."
                        maxLength: 40
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      seed:
                        description: "The same seed and spec give the same steps. Default: a new seed for each run, which `status.run.randomSeed` and the report show."
                        format: int64
                        minimum: 0.0
                        type: integer
                    type: object
                type: object
              disruptions:
                description: >-
                  Steps that disturb the cluster under the load, one after another. Those on pods
                  need an opt-in. By default the load is 1,000 records a second, and lasts until
                  the cluster has recovered from the last step. A load with `records` or `stages`,
                  or of a type other than Integrity and Load, runs as specified and must outlast the
                  steps.
                items:
                  properties:
                    action:
                      description: "On any Kafka: `MoveLeaders` gives each partition of the run's topic another leader, `Reassign` moves its replicas, `AddPartitions` grows it, and `RestartConsumers` restarts the run's group members. On brokers in pods: `Crash` kills a broker's process with SIGKILL, `CrashZone` crashes all that share its `broker.rack`, `Freeze` pauses the process, `Evict` has its pod replaced gracefully, and `Roll` evicts each broker in turn. The network actions `Isolate`, `Delay` and `DropPackets` cut, slow or thin out a pod's traffic. `Command` runs a program, and only in `kafkatest run --allow-commands`. A sandbox has all of these but `DropPackets`, and three more: `PowerLoss` kills a node and removes its recent unflushed log writes, `WipeDisk` kills a node and empties its disk, and `Upgrade` restarts each node in turn into another `version`."
                      enum:
                      - Crash
                      - Freeze
                      - Evict
                      - Roll
                      - CrashZone
                      - MoveLeaders
                      - Reassign
                      - AddPartitions
                      - RestartConsumers
                      - Command
                      - Isolate
                      - Delay
                      - DropPackets
                      - PowerLoss
                      - WipeDisk
                      - Upgrade
                      type: string
                    after:
                      description: "How long the load runs undisturbed before each of this step's disruptions. The last step's value also applies after the last disruption. Default: 15s."
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                        rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    clean:
                      description: "For `RestartConsumers`: if true, the members commit and leave their group. If false, they stop without a word, and their sessions must expire. For `MoveLeaders`: if false, the partitions that have lost their leader get an unclean election, which only a sandbox allows. Default: true."
                      type: boolean
                    command:
                      description: "For `Command`: the program and its arguments. No shell reads them. The environment has `KAFKATEST_BROKER_ID`, `KAFKATEST_BROKER_HOST` and `KAFKATEST_BROKER_RACK`."
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    count:
                      description: "For `AddPartitions`: how many partitions to add. Default: 1."
                      format: int64
                      maximum: 1000.0
                      minimum: 1.0
                      type: integer
                    delay:
                      description: "For `Delay`: the time to add, from 1ms to 10s."
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                        rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    direction:
                      description: "For a network action: whether it applies to the packets that the target receives (`In`), sends (`Out`), or `Both`, the default."
                      enum:
                      - Both
                      - In
                      - Out
                      type: string
                    duration:
                      description: >-
                        How long a `Freeze` or a network action lasts, when a `Command` is undone, or
                        how long a sandbox's stopped node stays down, up to 10m. Kafka notices a silent
                        broker only after `broker.session.timeout.ms`, 9s by default. With `overlap` it is
                        an upper limit, 10m by default.
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                        rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    from:
                      description: "For a network action: whose traffic with the target it applies to. Default: all three."
                      items:
                        enum:
                        - Brokers
                        - Controllers
                        - Clients
                        type: string
                      maxItems: 3
                      minItems: 1
                      type: array
                    overlap:
                      description: >-
                        If true, this step stays in force, and the next step begins as soon as this one
                        has taken effect. It is undone once the first later step without `overlap` has
                        been carried out.
                      type: boolean
                    percent:
                      description: "For `DropPackets`: the share of packets to drop, from 0.01 to 100."
                      format: double
                      maximum: 100.0
                      minimum: 0.01
                      type: number
                    repeat:
                      description: "How many times to carry out the step, up to 10. The target is selected again each time. Default: 1."
                      format: int64
                      maximum: 10.0
                      minimum: 1.0
                      type: integer
                    target:
                      description: "The broker to disrupt, which is selected just before the disruption. Default: the leader of partition 0."
                      maxProperties: 1
                      minProperties: 1
                      properties:
                        broker:
                          description: The broker with this id.
                          format: int64
                          minimum: 0.0
                          type: integer
                        brokers:
                          description: The brokers with these ids, all at once.
                          items:
                            format: int64
                            minimum: 0.0
                            type: integer
                          maxItems: 16
                          minItems: 1
                          type: array
                        controller:
                          description: "`Active`: the leader of the KRaft quorum, whether or not it is also a broker."
                          enum:
                          - Active
                          type: string
                        coordinator:
                          description: The coordinator of the run's `Group`, or of its first producer's `Transaction`.
                          enum:
                          - Group
                          - Transaction
                          type: string
                        followerOf:
                          description: "An in-sync follower of this partition of the run's topic: if possible, one that is no coordinator of the run."
                          format: int64
                          minimum: 0.0
                          type: integer
                        leaderOf:
                          description: The leader of this partition of the run's topic.
                          format: int64
                          minimum: 0.0
                          type: integer
                        random:
                          description: A broker picked at random, with this seed.
                          format: int64
                          minimum: 0.0
                          type: integer
                        zone:
                          description: "For `CrashZone`: the brokers with this `broker.rack`."
                          maxLength: 255
                          minLength: 1
                          type: string
                      type: object
                    thresholds:
                      description: Limits on the impact of each of this step's disruptions.
                      properties:
                        maxConsumeStall:
                          description: The longest that reads from any partition may stall.
                          maxLength: 40
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        maxIsrRecovery:
                          description: How long the broker may take to rejoin every ISR.
                          maxLength: 40
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        maxLag:
                          description: The most records that may be acknowledged and not yet consumed.
                          format: int64
                          minimum: 0.0
                          nullable: true
                          type: integer
                        maxLatencyAfter:
                          description: Limits on ack latency from the recovery until the next disruption.
                          minProperties: 1
                          nullable: true
                          properties:
                            max:
                              description: The limit on the latency of the slowest record.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p50:
                              description: The limit on the median latency.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p95:
                              description: The limit on the 95th percentile of latency.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p99:
                              description: The limit on the 99th percentile of latency.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p999:
                              description: The limit on the 99.9th percentile of latency.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                          type: object
                        maxLatencyDuring:
                          description: Limits on ack latency from the disruption until the cluster has recovered.
                          minProperties: 1
                          nullable: true
                          properties:
                            max:
                              description: The limit on the latency of the slowest record.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p50:
                              description: The limit on the median latency.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p95:
                              description: The limit on the 95th percentile of latency.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p99:
                              description: The limit on the 99th percentile of latency.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p999:
                              description: The limit on the 99.9th percentile of latency.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                          type: object
                        maxProduceStall:
                          description: The longest that writes to any partition may stall.
                          maxLength: 40
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        maxRpo:
                          description: "The recovery point objective: how much of a partition's load may be lost, as time. It matters only where `thresholds.maxLost` allows a loss."
                          maxLength: 40
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      type: object
                    timeout:
                      description: "For `Command`: how long `command` and `undo` may each take, up to 1h. Default: 1m."
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                        rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    undo:
                      description: "For `Command`: the program that reverses `command`, and its arguments. It runs after `duration`, and at once if the run fails or is stopped."
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    version:
                      description: "For `Upgrade`: the version of Kafka to restart into, such as 4.4.0."
                      maxLength: 8
                      pattern: ^(3\.([3-9]|[1-9][0-9])|([4-9]|[1-9][0-9])\.[0-9]{1,2})\.[0-9]{1,2}$
                      type: string
                    when:
                      description: What else the step waits for, after `after` or after the held step before it.
                      properties:
                        acknowledged:
                          description: >-
                            The run has at least this many records that were acknowledged and, in a
                            transaction, committed.
                          format: int64
                          minimum: 0.0
                          type: integer
                        elapsed:
                          description: "After a held step: this much time has passed since that step took effect."
                          maxLength: 40
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        inSync:
                          description: "In a sandbox, after a held step: the ISR of partition 0 of the run's topic has at most this many replicas."
                          format: int64
                          minimum: 0.0
                          type: integer
                        request:
                          description: "In a sandbox: once the other conditions hold, the client sends a `produce`, `commit` or `abort` request. That request is held back until the step has taken effect."
                          enum:
                          - produce
                          - commit
                          - abort
                          type: string
                      type: object
                  required:
                  - action
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .target
                    message: has no effect on a Roll or an Upgrade, which restart every broker
                    rule: "!(has(self.target) && has(self.action) && self.action in ['Roll','Upgrade'])"
                  - fieldPath: .target.zone
                    message: "is only for CrashZone: list the brokers in target.brokers"
                    rule: "!(has(self.target) && has(self.target.zone) && !(has(self.action) && self.action in ['CrashZone']))"
                  - fieldPath: .duration
                    message: is needed for Freeze, for the network actions, and with undo
                    rule: "!(!(has(self.duration)) && !(has(self.overlap) && self.overlap) && (has(self.action) && self.action in ['Freeze','Isolate','Delay','DropPackets'] || has(self.undo)))"
                  - fieldPath: .duration
                    message: >-
                      is only for Freeze, the network actions, a Command that has an undo, and a
                      sandbox's stopped node
                    rule: "!(has(self.duration) && !((has(self.action) && self.action in ['Freeze','Isolate','Delay','DropPackets'] || has(self.undo))) && !(has(self.action) && self.action in ['Crash','CrashZone','Evict','PowerLoss','WipeDisk']))"
                  - fieldPath: .target
                    message: has no effect on this action, which acts on the run's own topic or group
                    rule: "!(has(self.target) && has(self.action) && self.action in ['MoveLeaders','Reassign','AddPartitions','RestartConsumers'])"
                  - fieldPath: .thresholds.maxIsrRecovery
                    message: has no effect on this action, which takes no broker out of sync
                    rule: "!(has(self.thresholds) && has(self.thresholds.maxIsrRecovery) && has(self.action) && self.action in ['MoveLeaders','Reassign','AddPartitions','RestartConsumers'])"
                  - fieldPath: .overlap
                    message: "does not work with repeat, a Roll or an Upgrade: hold the other step, and put this one after it"
                    rule: "!(has(self.overlap) && self.overlap && (has(self.repeat) && self.repeat > 1 || has(self.action) && self.action in ['Roll','Upgrade']))"
                  - fieldPath: .count
                    message: is only for AddPartitions
                    rule: "!(has(self.count) && !(has(self.action) && self.action in ['AddPartitions']))"
                  - fieldPath: .clean
                    message: is only for RestartConsumers and MoveLeaders
                    rule: "!(has(self.clean) && !(has(self.action) && self.action in ['RestartConsumers','MoveLeaders']))"
                  - fieldPath: .command
                    message: is only for Command
                    rule: "!(has(self.command) && !(has(self.action) && self.action in ['Command']))"
                  - fieldPath: .undo
                    message: is only for Command
                    rule: "!(has(self.undo) && !(has(self.action) && self.action in ['Command']))"
                  - fieldPath: .timeout
                    message: is only for Command
                    rule: "!(has(self.timeout) && !(has(self.action) && self.action in ['Command']))"
                  - fieldPath: .from
                    message: is only for Isolate, Delay and DropPackets
                    rule: "!(has(self.from) && !(has(self.action) && self.action in ['Isolate','Delay','DropPackets']))"
                  - fieldPath: .direction
                    message: is only for Isolate, Delay and DropPackets
                    rule: "!(has(self.direction) && !(has(self.action) && self.action in ['Isolate','Delay','DropPackets']))"
                  - fieldPath: .delay
                    message: is only for Delay
                    rule: "!(has(self.delay) && !(has(self.action) && self.action in ['Delay']))"
                  - fieldPath: .percent
                    message: is only for DropPackets
                    rule: "!(has(self.percent) && !(has(self.action) && self.action in ['DropPackets']))"
                  - fieldPath: .version
                    message: is only for Upgrade
                    rule: "!(has(self.version) && !(has(self.action) && self.action in ['Upgrade']))"
                  - fieldPath: .version
                    message: is needed for Upgrade
                    rule: "!(!(has(self.version)) && has(self.action) && self.action in ['Upgrade'])"
                  - fieldPath: .delay
                    message: is needed for Delay
                    rule: "!(!(has(self.delay)) && has(self.action) && self.action in ['Delay'])"
                  - fieldPath: .percent
                    message: is needed for DropPackets
                    rule: "!(!(has(self.percent)) && has(self.action) && self.action in ['DropPackets'])"
                  - fieldPath: .target.brokers
                    message: "is not for CrashZone: use Crash"
                    rule: "!(has(self.target) && has(self.target.brokers) && has(self.action) && self.action in ['CrashZone'])"
                  - fieldPath: .action
                    message: "Command is not for a resource: use kafkatest run --allow-commands"
                    rule: self.action != 'Command'
                maxItems: 16
                type: array
              faults:
                description: >-
                  Faults that are injected into the test's own clients, such as a lost response.
                  They need no privileges, and affect nobody else's traffic. To break brokers, use
                  `disruptions`.
                properties:
                  once:
                    description: Up to 100 faults that each fire once, at a given occurrence of an operation.
                    items:
                      properties:
                        duration:
                          description: "How long a ReadError lasts. Default: 500ms. For a DelayedRequest, how long the client's retries are lost, unless it gives up sooner. Default: the first retry passes."
                          maxLength: 40
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        fault:
                          description: "The fault to inject: `CommitUnknown`, `Conflict`, `TransactionTooOld`, `ReadError` or `DelayedRequest`."
                          enum:
                          - CommitUnknown
                          - Conflict
                          - TransactionTooOld
                          - ReadError
                          - DelayedRequest
                          type: string
                        forever:
                          description: If true, reads never work again after this ReadError, so the run cannot pass.
                          type: boolean
                        occurrence:
                          description: "The occurrence of `operation` at which the fault fires, counted from 1. Default: 1."
                          format: int64
                          minimum: 1.0
                          type: integer
                        operation:
                          description: "The operation at which the fault fires: `produce`, `commit` or `abort` for CommitUnknown and DelayedRequest, `commit` for Conflict, `begin` for TransactionTooOld, and `read` or `audit` for ReadError."
                          enum:
                          - produce
                          - begin
                          - commit
                          - abort
                          - read
                          - audit
                          type: string
                        overtaken:
                          description: >-
                            If true, the client's next produce request reaches the broker before the one
                            that this DelayedRequest holds, and before any retry. It needs a connection without
                            TLS.
                          type: boolean
                        partitions:
                          description: "A ReadError fails only fetches from the brokers that lead these partitions. Default: all partitions."
                          items:
                            format: int64
                            minimum: 0.0
                            type: integer
                          maxItems: 64
                          type: array
                      required:
                      - fault
                      - operation
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .operation
                        message: >-
                          CommitUnknown and DelayedRequest fire at produce, commit or abort; Conflict at
                          commit; TransactionTooOld at begin; ReadError at read or audit
                        rule: "!((has(self.operation) && self.operation in ['produce'] && !(has(self.fault) && self.fault in ['CommitUnknown','DelayedRequest']) || has(self.operation) && self.operation in ['begin'] && !(has(self.fault) && self.fault in ['TransactionTooOld']) || has(self.operation) && self.operation in ['commit'] && !(has(self.fault) && self.fault in ['CommitUnknown','Conflict','DelayedRequest']) || has(self.operation) && self.operation in ['abort'] && !(has(self.fault) && self.fault in ['CommitUnknown','DelayedRequest']) || has(self.operation) && self.operation in ['read'] && !(has(self.fault) && self.fault in ['ReadError']) || has(self.operation) && self.operation in ['audit'] && !(has(self.fault) && self.fault in ['ReadError'])))"
                      - message: partitions and forever are only for ReadError
                        rule: "!(!(has(self.fault) && self.fault in ['ReadError']) && (has(self.partitions) && size(self.partitions) > 0 || has(self.forever) && self.forever))"
                      - fieldPath: .duration
                        message: is only for ReadError and DelayedRequest
                        rule: "!(has(self.duration) && !(has(self.fault) && self.fault in ['ReadError','DelayedRequest']))"
                      - fieldPath: .overtaken
                        message: is only for DelayedRequest at produce
                        rule: "!(has(self.overtaken) && self.overtaken && !(has(self.fault) && self.fault in ['DelayedRequest'] && has(self.operation) && self.operation in ['produce']))"
                      - message: set duration or forever, not both
                        rule: "!(has(self.duration) && has(self.forever) && self.forever)"
                    maxItems: 100
                    type: array
                  preset:
                    description: "A ready-made set of fault rates: `None`; `RetryHeavy`, 5% of CommitUnknown and Conflict; `RetryVeryHeavy`, 20% of both; or `All`, 5% of CommitUnknown, Conflict and ReadError and 2% of TransactionTooOld. Faults that need transactions are left out of a test that has none."
                    enum:
                    - None
                    - RetryHeavy
                    - RetryVeryHeavy
                    - All
                    type: string
                  rates:
                    description: >-
                      The chance of each fault, from 0 to 0.5, at each operation where it can fire. A
                      rate here overrides that of `preset`.
                    properties:
                      CommitUnknown:
                        description: >-
                          The chance that the broker applies a `produce`, `commit` or `abort`, and its
                          response is dropped.
                        format: double
                        maximum: 0.5
                        minimum: 0.0
                        type: number
                      Conflict:
                        description: >-
                          The chance that, just before a `commit`, a second producer takes the
                          transactional id and fences the first.
                        format: double
                        maximum: 0.5
                        minimum: 0.0
                        type: number
                      ReadError:
                        description: The chance, at each `read` or `audit`, that the next fetch fails.
                        format: double
                        maximum: 0.5
                        minimum: 0.0
                        type: number
                      TransactionTooOld:
                        description: >-
                          The chance, at each `begin`, that the transaction is held open past its
                          timeout, until the broker aborts it.
                        format: double
                        maximum: 0.5
                        minimum: 0.0
                        type: number
                    type: object
                  seed:
                    description: "The seed that decides where faults fire, and the operations of a Model test. The same seed repeats them. Default: a new seed, which the status reports."
                    format: int64
                    minimum: 0.0
                    type: integer
                  sweep:
                    description: >-
                      If true, the load runs once with no fault, and then once for each fault but
                      DelayedRequest at each point where it can fire.
                    type: boolean
                type: object
              historyLimit:
                description: "How many finished runs keep their entry in `status.history` and their report, up to 100. Default: 10."
                format: int64
                maximum: 100.0
                minimum: 1.0
                type: integer
              load:
                description: >-
                  The records to send, and their rate. The load ends at `records` or `duration`,
                  whichever comes first.
                properties:
                  compressibility:
                    description: "The share of each value that the producer's compression removes, from 0 to 1. Default: 0, which is random bytes."
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    type: number
                  duration:
                    description: >-
                      How long to send for, up to 30 days. For Stress, Capacity and Tune it is the
                      length of each trial.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                      rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                  headers:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: >-
                      Up to 16 headers, which every record carries and must still have when it is
                      read.
                    maxProperties: 16
                    type: object
                  keys:
                    description: "Gives each record a key, and sends it to the partition that the Java client would choose. Default: no keys, and records go to each partition in turn."
                    properties:
                      count:
                        description: The number of different keys, up to 1,000,000.
                        format: int64
                        maximum: 1000000.0
                        minimum: 1.0
                        type: integer
                      distribution:
                        description: "How often each key is used: `Uniform`, the default, or `Skewed`, where the nth key is used 1/n as often as the first."
                        enum:
                        - Uniform
                        - Skewed
                        type: string
                    required:
                    - count
                    type: object
                  maxBytes:
                    description: "A number or a string: the most bytes of record values to write, such as `10Gi`. Default: the limit of the test's type, unless `records` or `duration` says where to stop. Stress, Capacity and Tune always have a limit, as does an unlimited rate that lasts as long as the disruptions."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number of bytes above zero, such as 500Mi or 10Gi
                      rule: "type(self) == int ? self >= 1 : self.matches('^ *[0-9.]+ *([kKMGTP]i?)?B? *$')"
                  maxRate:
                    description: "A number or a string: the highest rate that Stress and Capacity try. For Spike it is the rate of the burst, by default ten times `rate`."
                    maxLength: 40
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        must be whole records a second from 1 to 1000000000, bytes a second such as
                        10MiB/s, or the word unlimited
                      rule: "type(self) == int ? self >= 1 && self <= 1000000000 : self.matches('^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$')"
                  maxRecordSize:
                    description: "A number or a string: the size of the largest value. If it is set, sizes are spread evenly from `recordSize` up to it."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        must be from 48 bytes (the header that identifies a record) to 100Mi, such as
                        100 or 1Ki
                      rule: "type(self) == int ? self >= 48 && self <= 104857600 : self.matches('^ *[0-9.]+ *([kKM]i?)?B? *$')"
                  rate:
                    description: "A number or a string: the rate of the whole run, as records a second, bytes a second such as `10MiB/s`, or `unlimited`. For Stress and Capacity it is the first trial's rate, and for Spike the rate outside the burst. Default: the rate of the test's type, lowered in proportion for larger records."
                    maxLength: 40
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        must be whole records a second from 1 to 1000000000, bytes a second such as
                        10MiB/s, or the word unlimited
                      rule: "type(self) == int ? self >= 1 && self <= 1000000000 : self.matches('^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$')"
                  recordSize:
                    description: "A number or a string: the size of each record's value in bytes, from 48 to 100Mi, as a number or with `k`, `Ki`, `M` or `Mi`. Default: 1Ki, and 100Ki for Volume."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        must be from 48 bytes (the header that identifies a record) to 100Mi, such as
                        100 or 1Ki
                      rule: "type(self) == int ? self >= 48 && self <= 104857600 : self.matches('^ *[0-9.]+ *([kKM]i?)?B? *$')"
                  records:
                    description: >-
                      How many records to send. With neither `records` nor `duration`, the test's
                      type decides.
                    format: int64
                    maximum: 1000000000000000.0
                    minimum: 1.0
                    type: integer
                  stages:
                    description: A load of any shape, as up to 50 stages that follow one another.
                    items:
                      properties:
                        duration:
                          description: How long the stage lasts.
                          maxLength: 40
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        name:
                          description: "The stage's name in the report. Default: its number."
                          maxLength: 63
                          minLength: 1
                          type: string
                        pauseConsumers:
                          description: >-
                            If true, the consumer is paused during this stage, to build a backlog. Records
                            that it reads before it has caught up count in no latency.
                          type: boolean
                        rampTo:
                          description: "A number or a string: the rate at the stage's end. The rate changes linearly from `rate` to this one."
                          maxLength: 40
                          maximum: 1000000000.0
                          minimum: 1.0
                          pattern: ^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$
                          x-kubernetes-int-or-string: true
                        rate:
                          description: "A number or a string: the stage's rate, as records a second, bytes a second such as `10MiB/s`, or `unlimited`."
                          maxLength: 40
                          maximum: 1000000000.0
                          minimum: 1.0
                          pattern: ^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$
                          x-kubernetes-int-or-string: true
                        warmUp:
                          description: >-
                            If true, the stage's records are checked, but it is left out of the run's
                            figures and thresholds. Only the first stages may be warm-ups.
                          type: boolean
                      required:
                      - duration
                      - rate
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .rampTo
                        message: a ramp needs a number at each end, not unlimited
                        rule: "!(has(self.rampTo) && (has(self.rate) && self.rate in ['unlimited','Unlimited'] || has(self.rampTo) && self.rampTo in ['unlimited','Unlimited']))"
                    maxItems: 50
                    minItems: 1
                    type: array
                  workers:
                    description: "The number of runner pods, up to 100. Each writes, reads and audits a share of the partitions. Default: 1."
                    format: int64
                    maximum: 100.0
                    minimum: 1.0
                    type: integer
                type: object
              model:
                description: "Settings for `type: Model`. In such a test, `load.records` and `load.rate` count operations."
                properties:
                  keys:
                    description: "The number of different keys of each worker. Default: 1,000."
                    format: int64
                    maximum: 100000.0
                    minimum: 1.0
                    type: integer
                  verifyEvery:
                    description: "The number of a worker's operations between one comparison of the topic with the model and the next. Default: 5,000, or with `disruptions`, whose load must not pause for a comparison, 1,000,000."
                    format: int64
                    maximum: 1000000.0
                    minimum: 1.0
                    type: integer
                  weights:
                    description: How often each operation is chosen, relative to the others.
                    properties:
                      deleteAll:
                        description: "The weight of deleting all of one writer's keys. Default: 1."
                        format: int64
                        minimum: 0.0
                        type: integer
                      deleteExisting:
                        description: "The weight of deleting a key that has a value. Default: 150."
                        format: int64
                        minimum: 0.0
                        type: integer
                      deleteMissing:
                        description: "The weight of deleting a key that has no value. Default: 49."
                        format: int64
                        minimum: 0.0
                        type: integer
                      overwrite:
                        description: "The weight of putting a key that already has a value. Default: 400."
                        format: int64
                        minimum: 0.0
                        type: integer
                      putNew:
                        description: "The weight of putting a key that has no value. Default: 400."
                        format: int64
                        minimum: 1.0
                        type: integer
                    type: object
                  writers:
                    description: "The number of concurrent writers in each worker, each with a share of its keys. Default: 4."
                    format: int64
                    maximum: 16.0
                    minimum: 1.0
                    type: integer
                type: object
              pod:
                description: >-
                  Options for the runner's pod. `kafkatest run` has no pod, so it ignores them
                  and says so.
                properties:
                  affinity:
                    description: The scheduling constraints of the runner's pod, as in a pod's spec.
                    properties:
                      nodeAffinity:
                        description: Describes node affinity scheduling rules for the pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node matches the corresponding matchExpressions; the node(s)
                              with the highest sum are the most preferred.
                            items:
                              description: >-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is
                                also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  description: >-
                                    Weight associated with matching the corresponding nodeSelectorTerm, in the
                                    range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to an update), the system may or may not try to eventually evict the pod from
                              its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms. The terms are ORed.
                                items:
                                  description: >-
                                    A null or empty node selector term matches no objects. The requirements of them
                                    are ANDed. The TopologySelectorTerm type implements a subset of the
                                    NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        description: >-
                          Describes pod affinity scheduling rules (e.g. co-locate this pod in the same
                          node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node has pods which matches the corresponding podAffinityTerm;
                              the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to a pod label update), the system may or may not try to eventually evict the
                              pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        description: >-
                          Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in
                          the same node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the
                              anti-affinity expressions specified by this field, but it may choose a node that violates
                              one or more of the expressions. The node that is most preferred is the one with
                              the greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling anti-affinity expressions,
                              etc.), compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node has pods which matches the corresponding
                              podAffinityTerm; the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the anti-affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node. If the anti-affinity
                              requirements specified by this field cease to be met at some point during pod
                              execution (e.g. due to a pod label update), the system may or may not try to eventually
                              evict the pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be
                              satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    description: More annotations for the runner's pod.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: More labels for the runner's pod.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: The labels that the runner's node must have, as in a pod's spec.
                    type: object
                  resources:
                    description: >-
                      The CPU and memory of the runner's container. This replaces the default, which
                      requests 100m of CPU and 128Mi of memory, and limits memory to 512Mi, or more
                      with large records or many clients. Each node of a sandbox adds 200m and 384Mi to
                      the requests, and 640Mi to the limit.
                    properties:
                      limits:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: "The most resources that the runner's container may use, such as `memory: 1Gi`."
                        type: object
                      requests:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: "The resources that the runner's container requests, such as `cpu: 2`."
                        type: object
                    type: object
                  serviceAccountName:
                    description: >-
                      The service account of the runner's pod. It must match the install's
                      `allowedServiceAccounts`. Its token is never mounted.
                    maxLength: 253
                    minLength: 1
                    type: string
                  tolerations:
                    description: The taints that the runner's pod tolerates, as in a pod's spec.
                    items:
                      description: >-
                        The pod this Toleration is attached to tolerates any taint that matches the
                        triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: >-
                            Effect indicates the taint effect to match. Empty means match all taint
                            effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: >-
                            Key is the taint key that the toleration applies to. Empty means match all
                            taint keys. If the key is empty, operator must be Exists; this combination means to
                            match all values and all keys.
                          type: string
                        operator:
                          description: >-
                            Operator represents a key's relationship to the value. Valid operators are
                            Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                            that a pod can tolerate all taints of a particular category.
                          type: string
                        tolerationSeconds:
                          description: >-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                            default, it is not set, which means tolerate the taint forever (do not evict). Zero
                            and negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: >-
                            Value is the taint value the toleration matches to. If the operator is Exists,
                            the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                type: object
              producer:
                description: Settings for the producers that send the load.
                properties:
                  config:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Producer properties, by their librdkafka or Java names. The reference lists those that are allowed. Default: `acks: all`, with idempotence."
                    type: object
                  count:
                    description: "The number of producers in each worker, which share the worker's rate. Default: 1, or with the Native client one for every two cores."
                    format: int64
                    maximum: 16.0
                    minimum: 1.0
                    type: integer
                  transactions:
                    description: >-
                      Sends the records in transactions, under a transactional id of the run's own. A
                      record counts as acknowledged when its transaction is committed. The default
                      rate is then at most 20 transactions a second.
                    properties:
                      abortPercent:
                        description: "The percentage of transactions that are aborted on purpose, up to 90. Their records must never be read. Default: 0."
                        format: int64
                        maximum: 90.0
                        minimum: 0.0
                        type: integer
                      exactlyOnce:
                        description: >-
                          If true, the load goes to an input topic of the run's own. A processor consumes
                          it, transforms it and produces it to `topic`, committing its offsets in each
                          transaction. The output must hold each input record exactly once.
                        type: boolean
                      records:
                        description: "The number of records in each transaction, up to 100,000, spread over up to three partitions. Default: 100."
                        format: int64
                        maximum: 100000.0
                        minimum: 1.0
                        type: integer
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .config
                  message: >-
                    holds a property that is not allowed; use only acks, batch.num.messages,
                    batch.size, buffer.memory, compression.level, compression.type, delivery.timeout.ms,
                    enable.idempotence, linger.ms, max.in.flight.requests.per.connection,
                    message.max.bytes, queue.buffering.max.kbytes, queue.buffering.max.messages,
                    request.timeout.ms, retries, transaction.timeout.ms, client.id, client.rack,
                    connections.max.idle.ms, metadata.max.age.ms, reconnect.backoff.ms, reconnect.backoff.max.ms,
                    retry.backoff.ms, retry.backoff.max.ms, socket.keepalive.enable, socket.nagle.disable,
                    socket.receive.buffer.bytes, socket.send.buffer.bytes, socket.timeout.ms
                  rule: "!has(dyn(self).config) || size(dyn(self).config) == size([\"acks\",\"request.required.acks\",\"batch.num.messages\",\"batch.size\",\"buffer.memory\",\"compression.level\",\"compression.type\",\"compression.codec\",\"delivery.timeout.ms\",\"message.timeout.ms\",\"enable.idempotence\",\"linger.ms\",\"queue.buffering.max.ms\",\"max.in.flight.requests.per.connection\",\"max.in.flight\",\"message.max.bytes\",\"max.request.size\",\"queue.buffering.max.kbytes\",\"queue.buffering.max.messages\",\"request.timeout.ms\",\"retries\",\"message.send.max.retries\",\"transaction.timeout.ms\",\"client.id\",\"client.rack\",\"connections.max.idle.ms\",\"metadata.max.age.ms\",\"reconnect.backoff.ms\",\"reconnect.backoff.max.ms\",\"retry.backoff.ms\",\"retry.backoff.max.ms\",\"socket.keepalive.enable\",\"socket.nagle.disable\",\"socket.receive.buffer.bytes\",\"receive.buffer.bytes\",\"socket.send.buffer.bytes\",\"send.buffer.bytes\",\"socket.timeout.ms\"].filter(name, dyn(self).config[?name].hasValue()))"
              readFrom:
                description: "Verifies the records somewhere other than where they are written: behind a mirror, or at the end of a pipeline."
                properties:
                  cluster:
                    description: "The cluster to read from, with the same fields as `spec.cluster`. Default: the cluster that is written to."
                    properties:
                      bootstrapServers:
                        description: >-
                          The brokers to connect to first, as `host:port` with commas between. The port
                          defaults to 9092.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      prefix:
                        description: "What the names of the run's own topics, groups and transactional ids start with. Default: `kafkatest-`."
                        maxLength: 100
                        minLength: 1
                        pattern: ^[a-zA-Z0-9._-]+$
                        type: string
                      sandbox:
                        description: >-
                          Starts a disposable Apache Kafka for each run, as processes beside the runner,
                          and tests that. `{}` is three brokers of Kafka 4.4.0.
                        properties:
                          brokers:
                            description: "The number of brokers, up to 9. Their ids start at 1, and their racks are zone-a, zone-b and zone-c in turn. Default: 3."
                            format: int64
                            maximum: 9.0
                            minimum: 1.0
                            type: integer
                          config:
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                            description: >-
                              Kafka settings for every broker and controller, such as `min.insync.replicas`.
                              Settings that name a class, a file, an address or a node are refused, and so is
                              one that this version of Kafka does not have.
                            maxProperties: 64
                            type: object
                          controllers:
                            description: "The number of KRaft controllers, up to 5. Each is a process of its own, and their ids start at 101. Default: 1."
                            format: int64
                            maximum: 5.0
                            minimum: 1.0
                            type: integer
                          features:
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                            description: "The feature levels that the cluster is formatted with, such as `eligible.leader.replicas.version: 0`. `metadata.version` takes a release, such as `3.7-IV4`. Default: those of a new cluster of this version."
                            maxProperties: 64
                            type: object
                          version:
                            description: "The release of Apache Kafka, with its patch level, such as `3.9.1`. It must be 3.3 or later. Default: 4.4.0."
                            maxLength: 8
                            pattern: ^(3\.([3-9]|[1-9][0-9])|([4-9]|[1-9][0-9])\.[0-9]{1,2})\.[0-9]{1,2}$
                            type: string
                        type: object
                      sasl:
                        description: Logs in with SASL.
                        properties:
                          mechanism:
                            description: "The SASL mechanism: `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `OAUTHBEARER` or `AWS_MSK_IAM`."
                            enum:
                            - PLAIN
                            - SCRAM-SHA-256
                            - SCRAM-SHA-512
                            - OAUTHBEARER
                            - AWS_MSK_IAM
                            type: string
                          oauth:
                            description: >-
                              Where `OAUTHBEARER` gets its tokens, with the username and password as client
                              credentials.
                            properties:
                              audience:
                                description: The audience to request for the token.
                                type: string
                              ca:
                                description: "The root certificates to trust for `tokenEndpoint`, in PEM. Default: the system's roots."
                                properties:
                                  env:
                                    description: >-
                                      An environment variable that holds the value, in place of a Secret. Only
                                      `kafkatest run` accepts this.
                                    type: string
                                  file:
                                    description: >-
                                      A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                      this.
                                    type: string
                                  key:
                                    description: The key in the Secret that holds the value.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  secret:
                                    description: >-
                                      The name of a Secret in the test's namespace. It must match the install's
                                      `allowedSecrets`.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                type: object
                                x-kubernetes-validations:
                                - message: needs secret and key; file and env are only for kafkatest run
                                  rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                              extensions:
                                additionalProperties:
                                  type: string
                                description: SASL extensions, such as Confluent Cloud's `logicalCluster`.
                                type: object
                              scope:
                                description: The scope to request for the token.
                                type: string
                              tokenEndpoint:
                                description: The URL at which the OAuth provider issues tokens.
                                maxLength: 2048
                                minLength: 1
                                type: string
                            required:
                            - tokenEndpoint
                            type: object
                          password:
                            description: >-
                              The password, the OAuth client secret, or the AWS secret access key. With
                              `AWS_MSK_IAM` and no username or password, the pod's own AWS identity is used.
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          region:
                            description: The cluster's AWS region, for `AWS_MSK_IAM`.
                            maxLength: 40
                            minLength: 1
                            type: string
                          username:
                            description: "A number or a string: the user, the OAuth client id, or the AWS access key id."
                            x-kubernetes-preserve-unknown-fields: true
                          usernameFrom:
                            description: >-
                              The user, the OAuth client id, or the AWS access key id, read from a Secret in
                              place of `username`.
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                        required:
                        - mechanism
                        type: object
                      strimzi:
                        description: >-
                          Takes the address, the trusted certificates and the credentials from Strimzi's
                          resources in the test's namespace.
                        properties:
                          kafka:
                            description: >-
                              The name of the Kafka resource. The run waits until that resource is Ready at
                              its current generation.
                            maxLength: 253
                            minLength: 1
                            type: string
                          listener:
                            description: The name of one of the Kafka resource's listeners.
                            maxLength: 63
                            minLength: 1
                            type: string
                          user:
                            description: >-
                              The name of a KafkaUser, for a listener with `tls` or `scram-sha-512`
                              authentication.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - kafka
                        - listener
                        type: object
                      tls:
                        description: Connects with TLS. `{}` trusts the system's root certificates.
                        properties:
                          ca:
                            description: "The certificates to trust, in PEM: roots, intermediates or the brokers' own. They may be in any Secret of the namespace. Default: the system's roots."
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          caPem:
                            description: The certificates to trust, written out in PEM, in place of `ca`.
                            maxLength: 65536
                            type: string
                          certificate:
                            description: The client's certificate and its chain, in PEM, for mutual TLS.
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          key:
                            description: The private key of the client's certificate, in PEM.
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          keyPassword:
                            description: >-
                              The password of an encrypted `key`, or of the key in a JKS keystore if it
                              differs from `keystorePassword`.
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          keystore:
                            description: >-
                              A JKS or PKCS12 store with the client's key and certificate, in place of
                              `certificate` and `key`.
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          keystorePassword:
                            description: The keystore's password.
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          skipHostnameCheck:
                            description: >-
                              If true, a trusted certificate is accepted even if it does not name the broker.
                              Anyone who has such a certificate can then pose as the broker.
                            type: boolean
                          truststore:
                            description: A JKS or PKCS12 store of the certificates to trust, in place of `ca`.
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          truststorePassword:
                            description: The truststore's password. A JKS truststore can be read without it.
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set one of bootstrapServers, strimzi and sandbox
                      rule: has(self.sandbox) || has(self.bootstrapServers) != has(self.strimzi)
                    - fieldPath: .tls
                      message: set ca or caPem, not both
                      rule: "!(has(self.tls) && has(self.tls.ca) && has(self.tls) && has(self.tls.caPem))"
                    - fieldPath: .tls
                      message: mutual TLS needs both certificate and key
                      rule: "!((has(self.tls) && has(self.tls.certificate) && !(has(self.tls) && has(self.tls.key)) || has(self.tls) && has(self.tls.key) && !(has(self.tls) && has(self.tls.certificate))))"
                    - fieldPath: .tls
                      message: set truststore or a PEM ca, not both
                      rule: "!(has(self.tls) && has(self.tls.truststore) && (has(self.tls) && has(self.tls.ca) || has(self.tls) && has(self.tls.caPem)))"
                    - fieldPath: .tls
                      message: set keystore, or certificate and key, not both
                      rule: "!(has(self.tls) && has(self.tls.keystore) && has(self.tls) && has(self.tls.key))"
                    - fieldPath: .tls
                      message: truststorePassword has no effect without truststore
                      rule: "!(has(self.tls) && has(self.tls.truststorePassword) && !(has(self.tls) && has(self.tls.truststore)))"
                    - fieldPath: .tls
                      message: keystorePassword has no effect without keystore
                      rule: "!(has(self.tls) && has(self.tls.keystorePassword) && !(has(self.tls) && has(self.tls.keystore)))"
                    - fieldPath: .tls
                      message: keyPassword has no effect without key or keystore
                      rule: "!(has(self.tls) && has(self.tls.keyPassword) && !(has(self.tls) && has(self.tls.key)) && !(has(self.tls) && has(self.tls.keystore)))"
                    - fieldPath: .sasl
                      message: set username or usernameFrom, not both
                      rule: "!(has(self.sasl) && has(dyn(self.sasl).username) && has(self.sasl) && has(self.sasl.usernameFrom))"
                    - fieldPath: .sasl
                      message: needs both username and password
                      rule: "!(((has(self.sasl) && has(dyn(self.sasl).username) || has(self.sasl) && has(self.sasl.usernameFrom)) && !(has(self.sasl) && has(self.sasl.password)) || has(self.sasl) && has(self.sasl.password) && !((has(self.sasl) && has(dyn(self.sasl).username) || has(self.sasl) && has(self.sasl.usernameFrom)))))"
                    - fieldPath: .sasl
                      message: needs a username and a password
                      rule: "!(has(self.sasl) && !(has(self.sasl) && has(self.sasl.password)) && !(has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['AWS_MSK_IAM']))"
                    - fieldPath: .sasl
                      message: OAUTHBEARER needs oauth.tokenEndpoint, and no other mechanism takes oauth
                      rule: "!((has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['OAUTHBEARER'] && !(has(self.sasl) && has(self.sasl.oauth)) || has(self.sasl) && has(self.sasl.oauth) && !(has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['OAUTHBEARER'])))"
                    - fieldPath: .sasl
                      message: AWS_MSK_IAM needs a region, and no other mechanism takes one
                      rule: "!((has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['AWS_MSK_IAM'] && !(has(self.sasl) && has(self.sasl.region)) || has(self.sasl) && has(self.sasl.region) && !(has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['AWS_MSK_IAM'])))"
                  patience:
                    description: "How long to wait after the load when none of the missing records arrives. Default: 2m."
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                      rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                  topic:
                    description: "The topic to read from. It must exist, and is never written to. Default: `topic.name`."
                    maxLength: 249
                    minLength: 1
                    pattern: ^[a-zA-Z0-9._-]+$
                    type: string
                type: object
              rerun:
                description: "A number or a string: any new value runs the test again, and the run's reports show it, so a release's version is a good value. Quote one such as \"3.10\", which kubectl would turn into 3.1."
                x-kubernetes-preserve-unknown-fields: true
              schedule:
                description: >-
                  When to run, as five cron fields such as `*/10 * * * *`, or `@hourly` and the
                  like. The test then runs only at those times, and when `rerun` changes.
                maxLength: 200
                minLength: 1
                type: string
              suspend:
                description: If true, no new run starts. A run that is in progress continues.
                type: boolean
              thresholds:
                description: The limits that the cluster must meet for the run to pass.
                properties:
                  maxAckLatency:
                    description: >-
                      Limits on the time from a record's scheduled send time until its
                      acknowledgement.
                    minProperties: 1
                    nullable: true
                    properties:
                      max:
                        description: The limit on the latency of the slowest record.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p50:
                        description: The limit on the median latency.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p95:
                        description: The limit on the 95th percentile of latency.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p99:
                        description: The limit on the 99th percentile of latency.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p999:
                        description: The limit on the 99.9th percentile of latency.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    type: object
                  maxBrokersDown:
                    description: "The number of brokers that may be down before the load and after the audit. A broker is down if it holds a replica and is absent, or is out of sync for the run's topic. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxCorrupted:
                    description: "The number of records that may be damaged. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxDuplicated:
                    description: "The number of extra copies of records that the log may hold. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxEndToEndLatency:
                    description: >-
                      Limits on the time from a record's scheduled send time until the consumer
                      receives it.
                    minProperties: 1
                    nullable: true
                    properties:
                      max:
                        description: The limit on the latency of the slowest record.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p50:
                        description: The limit on the median latency.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p95:
                        description: The limit on the 95th percentile of latency.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p99:
                        description: The limit on the 99th percentile of latency.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p999:
                        description: The limit on the 99.9th percentile of latency.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    type: object
                  maxLost:
                    description: "The number of records that may be missing although they were acknowledged, or read by the consumer. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxReordered:
                    description: "The number of records that may lie in the log after a record that was sent later. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxStall:
                    description: >-
                      The longest time that any partition may acknowledge or deliver nothing while
                      records are waiting.
                    maxLength: 40
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                      rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                  maxUnacknowledged:
                    description: "The number of sends that may end without an acknowledgement, not counting those that the test's own faults interrupt. Past this number the load stops. In a search, such sends only mean that the rate was too high. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  minBrokers:
                    description: The number of brokers that must be up before the load and after the audit.
                    format: int64
                    minimum: 1.0
                    nullable: true
                    type: integer
                  minThroughput:
                    description: "A number or a string: the lowest throughput that passes, as acknowledged records a second, or bytes a second such as `2MiB/s`. It is measured from the first scheduled send time to the last acknowledgement, and must be below the load's rate. For Capacity and Stress it is the lowest rate that the search must find."
                    maxLength: 40
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        must be whole records a second from 1 to 1000000000, or bytes a second such as
                        10MiB/s
                      rule: "type(self) == int ? self >= 1 && self <= 1000000000 : self.matches('^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$') && !self.matches('nlimited')"
                  regression:
                    description: >-
                      Fails a run that is slower than earlier runs of the same workload. `{}` takes
                      the defaults.
                    nullable: true
                    properties:
                      acceptRun:
                        description: >-
                          The number of a run whose speed is accepted as the new level. The baseline is
                          learned again from that run on, even if it failed as a regression.
                        format: int64
                        minimum: 1.0
                        nullable: true
                        type: integer
                      latencyPercent:
                        description: "A rise in ack or end-to-end latency of up to this percentage, or of up to 2 ms, is never a regression. Default: 50."
                        format: int64
                        maximum: 10000.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      percentile:
                        description: "The percentile of latency to compare: `p50`, `p95` or `p99`. Default: p50, which is the least noisy."
                        enum:
                        - p50
                        - p95
                        - p99
                        nullable: true
                        type: string
                      pinnedRun:
                        description: >-
                          The number of one run to compare with, in place of a learned baseline. The run
                          must be in `status.history` when this is set.
                        format: int64
                        minimum: 1.0
                        nullable: true
                        type: integer
                      runs:
                        description: "How many Passed runs make the baseline, from 3 to 20. Later runs do not change the baseline. Default: 5."
                        format: int64
                        maximum: 20.0
                        minimum: 3.0
                        nullable: true
                        type: integer
                      throughputPercent:
                        description: "A fall in throughput of up to this percentage is never a regression, however steady the baseline. Default: 10."
                        format: int64
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                    type: object
                type: object
              timeZone:
                description: "The time zone of `schedule`, such as `Europe/Paris`. Default: UTC."
                maxLength: 64
                minLength: 1
                type: string
              timeout:
                description: "The longest that the run may take, counted from the runner's start. A run that takes longer is Inconclusive. Default: three times the planned load, plus ten minutes, or plus an hour with faults, transactions or `type: Model`."
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                  rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
              topic:
                description: >-
                  The topic that the records go to. By default the run creates a topic of its
                  own, and removes it afterwards.
                properties:
                  allowForeignRecords:
                    description: >-
                      If true, the test writes to the named topic even though its newest records are
                      not a test's. That topic's consumers will receive the test's records.
                    type: boolean
                  config:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Kafka topic settings, such as `min.insync.replicas`. Other settings take the cluster's defaults, except that the run's own topic has `cleanup.policy: delete` and keeps up to 8 GiB of records for a week. A Model test's topic is compacted, and rolls a segment each second. The run goes on without a default that the cluster refuses."
                    maxProperties: 64
                    type: object
                  name:
                    description: >-
                      The name of a topic to use. A missing topic is created and kept. An existing
                      topic is never altered or deleted, and the run stops if it contradicts the other
                      fields of `topic`.
                    maxLength: 249
                    minLength: 1
                    pattern: ^[a-zA-Z0-9._-]+$
                    type: string
                  partitions:
                    description: "The number of partitions. Default: enough for every broker to lead two, and for each consumer of each worker to have one."
                    format: int64
                    maximum: 10000.0
                    minimum: 1.0
                    type: integer
                  replicationFactor:
                    description: "The number of replicas of each partition. Default: 3, or the number of brokers if that is less."
                    format: int64
                    maximum: 32767.0
                    minimum: 1.0
                    type: integer
                type: object
              tune:
                description: "The client settings that a test of `type: Tune` tries."
                properties:
                  consumer:
                    additionalProperties:
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    description: >-
                      Consumer properties, each with a list of values to try. They are combined with
                      those under `producer`.
                    type: object
                  goal:
                    description: "What the combinations are ranked by: `Throughput`, or the p99 of `AckLatency` or `EndToEndLatency`. Default: Throughput at an unlimited rate, and otherwise EndToEndLatency."
                    enum:
                    - Throughput
                    - AckLatency
                    - EndToEndLatency
                    type: string
                  producer:
                    additionalProperties:
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    description: "Producer properties, each with a list of values to try. Every combination runs, up to 32. With no property here or under `consumer`, the test tries `linger.ms: [0, 20]` and `compression.type: [none, lz4]`."
                    type: object
                  repeats:
                    description: "How many times each combination runs. Default: 3."
                    format: int64
                    maximum: 5.0
                    minimum: 2.0
                    type: integer
                type: object
              type:
                default: Integrity
                description: "The kind of test, which sets the defaults of other fields. Every type checks every record. `Integrity`, the default: 100,000 records of 1 KiB at 20,000 a second. `Load`: a steady rate. `RoundTrip`: a low rate with no linger. `Stress`: rising rates, to find where the cluster stops keeping up. `Spike`: a burst, and the recovery from it. `Endurance`: an hour of load, and how its speed drifts. `Volume`: large records, and a backlog to catch up with. `Capacity`: the highest rate that meets the thresholds. `Tune`: client settings, ranked. `Model`: puts and deletes on a compacted topic, compared with a map."
                enum:
                - Integrity
                - Load
                - RoundTrip
                - Stress
                - Spike
                - Endurance
                - Volume
                - Capacity
                - Tune
                - Model
                type: string
            required:
            - cluster
            type: object
            x-kubernetes-validations:
            - fieldPath: .readFrom.cluster
              message: "cannot be a sandbox, since nothing would copy the records to it: give bootstrapServers or strimzi"
              rule: "!(has(self.readFrom) && has(self.readFrom.cluster) && has(self.readFrom.cluster.sandbox))"
            - fieldPath: .readFrom
              message: >-
                cannot be used with cluster.sandbox, since nothing would copy the records from
                it
              rule: "!(has(self.cluster) && has(self.cluster.sandbox) && has(self.readFrom))"
            - fieldPath: .load.workers
              message: must be 1 with cluster.sandbox, which only the runner that starts it can reach
              rule: "!(has(self.cluster) && has(self.cluster.sandbox) && has(self.load) && has(self.load.workers) && self.load.workers > 1)"
            - fieldPath: .cluster
              message: "a sandbox has only plaintext listeners on loopback: remove tls and sasl"
              rule: "!(has(self.cluster) && has(self.cluster.sandbox) && (has(self.cluster) && has(self.cluster.tls) || has(self.cluster) && has(self.cluster.sasl)))"
            - fieldPath: .cluster
              message: set only one of bootstrapServers, strimzi and sandbox
              rule: "!(has(self.cluster) && has(self.cluster.sandbox) && (has(self.cluster) && has(self.cluster.bootstrapServers) || has(self.cluster) && has(self.cluster.strimzi)))"
            - fieldPath: .load.stages
              message: "this type makes its own stages: remove them, or use type: Load"
              rule: "!(has(self.load) && has(self.load.stages) && has(self.type) && self.type in ['Stress','Capacity','Tune'])"
            - fieldPath: .load.stages
              message: "do not work with type: Model: set load.rate instead"
              rule: "!(has(self.load) && has(self.load.stages) && has(self.type) && self.type in ['Model'])"
            - fieldPath: .load.stages
              message: "stages set the rate and the length: remove load.records, duration, rate, maxRate and maxBytes"
              rule: "!(has(self.load) && has(self.load.stages) && (has(self.load) && has(self.load.records) || has(self.load) && has(self.load.duration) || has(self.load) && has(self.load.rate) || has(self.load) && has(self.load.maxRate) || has(self.load) && has(self.load.maxBytes)))"
            - fieldPath: .load.stages
              message: only the first stages may have warmUp, and a stage without it must follow them
              rule: "!(has(self.load) && has(self.load.stages) && size(self.load.stages) > 0 && ([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49].exists(i, i < size(self.load.stages) && (has(self.load.stages[i].warmUp) && self.load.stages[i].warmUp) && !(has(self.load.stages[i - 1].warmUp) && self.load.stages[i - 1].warmUp)) || !(has(self.load) && has(self.load.stages) && self.load.stages.exists(item, !(has(item.warmUp) && item.warmUp)))))"
            - fieldPath: .load.maxRate
              message: has no effect except for Stress, Capacity and Spike
              rule: "!(has(self.load) && has(self.load.maxRate) && !(has(self.type) && self.type in ['Stress','Capacity','Spike']))"
            - fieldPath: .load.maxRate
              message: "must be a number: remove it, or use load.stages"
              rule: "!(has(self.load) && has(self.load.maxRate) && self.load.maxRate in ['unlimited','Unlimited'])"
            - fieldPath: .load.maxRate
              message: must be above load.rate
              rule: "!(has(self.load) && has(self.load.rate) && type(self.load.rate) == int && has(self.load) && has(self.load.maxRate) && type(self.load.maxRate) == int && self.load.rate >= self.load.maxRate)"
            - fieldPath: .load.rate
              message: must be a number for Stress, Capacity, Spike and Volume
              rule: "!(has(self.load) && has(self.load.rate) && self.load.rate in ['unlimited','Unlimited'] && has(self.type) && self.type in ['Stress','Capacity','Spike','Volume'])"
            - fieldPath: .load.records
              message: "has no effect for this type: set load.duration or load.maxBytes"
              rule: "!(has(self.load) && has(self.load.records) && has(self.type) && self.type in ['Stress','Capacity','Spike','Volume','Tune'])"
            - fieldPath: .tune.goal
              message: Throughput needs an unlimited load.rate
              rule: "!(has(self.tune) && has(self.tune.goal) && self.tune.goal in ['Throughput'] && has(self.load) && has(self.load.rate) && !(has(self.load) && has(self.load.rate) && self.load.rate in ['unlimited','Unlimited']))"
            - fieldPath: .tune.goal
              message: "latency compares only at one rate: set load.rate"
              rule: "!(has(self.tune) && has(self.tune.goal) && self.tune.goal in ['AckLatency','EndToEndLatency'] && !(has(self.load) && has(self.load.rate) && !(has(self.load) && has(self.load.rate) && self.load.rate in ['unlimited','Unlimited'])))"
            - fieldPath: .thresholds.minThroughput
              message: must be below load.rate, which is the most that the run will send
              rule: "!(has(self.thresholds) && has(self.thresholds.minThroughput) && type(self.thresholds.minThroughput) == int && has(self.load) && has(self.load.rate) && type(self.load.rate) == int && self.thresholds.minThroughput >= self.load.rate && !(has(self.type) && self.type in ['Stress','Capacity','Spike']))"
            - fieldPath: .thresholds.minThroughput
              message: must be below load.maxRate, which is the most that the run will send
              rule: "!(has(self.thresholds) && has(self.thresholds.minThroughput) && type(self.thresholds.minThroughput) == int && has(self.load) && has(self.load.maxRate) && type(self.load.maxRate) == int && self.thresholds.minThroughput >= self.load.maxRate)"
            - fieldPath: .thresholds.maxEndToEndLatency
              message: "cannot be measured while every stage has pauseConsumers or warmUp: add a stage with neither"
              rule: "!(has(self.thresholds) && has(self.thresholds.maxEndToEndLatency) && has(self.load) && has(self.load.stages) && size(self.load.stages) > 0 && !(has(self.load) && has(self.load.stages) && self.load.stages.exists(item, !((has(item.pauseConsumers) && item.pauseConsumers || has(item.warmUp) && item.warmUp)))))"
            - fieldPath: .thresholds.regression.pinnedRun
              message: "is the whole baseline: remove runs and acceptRun"
              rule: "!(has(self.thresholds) && has(self.thresholds.regression) && has(self.thresholds.regression.pinnedRun) && (has(self.thresholds) && has(self.thresholds.regression) && has(self.thresholds.regression.runs) || has(self.thresholds) && has(self.thresholds.regression) && has(self.thresholds.regression.acceptRun)))"
            - fieldPath: .model
              message: "has no effect without type: Model"
              rule: "!(has(self.model) && !(has(self.type) && self.type in ['Model']))"
            - fieldPath: .tune
              message: "has no effect without type: Tune"
              rule: "!(has(self.tune) && !(has(self.type) && self.type in ['Tune']))"
            - fieldPath: .timeZone
              message: has no effect without schedule
              rule: "!(has(self.timeZone) && !(has(self.schedule)))"
            - fieldPath: .topic.allowForeignRecords
              message: "has no effect without topic.name: set that, or remove it"
              rule: "!(has(self.topic) && has(self.topic.allowForeignRecords) && self.topic.allowForeignRecords && !(has(self.topic) && has(self.topic.name)))"
            - fieldPath: .producer.config
              message: transaction.timeout.ms has no effect without producer.transactions
              rule: "!(has(self.producer) && has(dyn(self.producer).config) && ['transaction.timeout.ms'].exists(key, dyn(self.producer).config[?key].hasValue()) && !(has(self.producer) && has(self.producer.transactions)))"
            - fieldPath: .tune.producer
              message: transaction.timeout.ms has no effect without producer.transactions
              rule: "!(has(self.tune) && has(dyn(self.tune).producer) && ['transaction.timeout.ms'].exists(key, dyn(self.tune).producer[?key].hasValue()) && !(has(self.producer) && has(self.producer.transactions)))"
            - fieldPath: .producer.count
              message: "a Model test has its own: set model.writers"
              rule: "!(has(self.type) && self.type in ['Model'] && has(self.producer) && has(self.producer.count))"
            - fieldPath: .load.keys
              message: "a Model test has its own: set model.keys"
              rule: "!(has(self.type) && self.type in ['Model'] && has(self.load) && has(self.load.keys))"
            - fieldPath: .thresholds.maxLost
              message: has no effect on a Model test, where every key must match
              rule: "!(has(self.type) && self.type in ['Model'] && has(self.thresholds) && has(self.thresholds.maxLost))"
            - fieldPath: .model.writers
              message: must be at most model.keys
              rule: "!(has(self.model) && has(self.model.writers) && type(self.model.writers) == int && has(self.model) && has(self.model.keys) && type(self.model.keys) == int && self.model.writers > self.model.keys)"
            - fieldPath: .producer.transactions.exactlyOnce
              message: "does not work with type: Model"
              rule: "!(has(self.type) && self.type in ['Model'] && has(self.producer) && has(self.producer.transactions) && has(self.producer.transactions.exactlyOnce) && self.producer.transactions.exactlyOnce)"
            - fieldPath: .consumer.count
              message: must be at most topic.partitions
              rule: "!(has(self.consumer) && has(self.consumer.count) && type(self.consumer.count) == int && has(self.topic) && has(self.topic.partitions) && type(self.topic.partitions) == int && self.consumer.count > self.topic.partitions)"
            - fieldPath: .topic.partitions
              message: must be at least load.workers times consumer.count
              rule: "!(has(self.topic) && has(self.topic.partitions) && has(self.load) && has(self.load.workers) && self.load.workers > 1 && self.load.workers * (has(self.consumer) && has(self.consumer.count) ? self.consumer.count : 1) > self.topic.partitions)"
            - fieldPath: .consumer.group
              message: has no effect with consumer.assign, which reads in no group
              rule: "!(has(self.consumer) && has(self.consumer.group) && has(self.consumer) && has(self.consumer.assign) && self.consumer.assign)"
            - fieldPath: .consumer.group
              message: does not work with readFrom, which reads in no group
              rule: "!(has(self.consumer) && has(self.consumer.group) && has(self.readFrom))"
            - fieldPath: .consumer.config
              message: "group.protocol has no effect on a test that reads in no group: one with assign, readFrom, the Native client, or several workers and no consumer.group"
              rule: "!(has(self.consumer) && has(dyn(self.consumer).config) && ['group.protocol'].exists(key, dyn(self.consumer).config[?key].hasValue()) && (has(self.consumer) && has(self.consumer.assign) && self.consumer.assign || has(self.readFrom) || has(self.client) && self.client in ['Native'] || has(self.load) && has(self.load.workers) && self.load.workers > 1 && !(has(self.consumer) && has(self.consumer.group))))"
            - fieldPath: .topic.name
              message: "is needed with readFrom: name the topic that is mirrored"
              rule: "!(has(self.readFrom) && !(has(self.topic) && has(self.topic.name)))"
            - fieldPath: .readFrom
              message: needs another cluster, another topic, or both
              rule: "!(has(self.readFrom) && !(has(self.readFrom) && has(self.readFrom.cluster)) && (!(has(self.readFrom) && has(self.readFrom.topic)) || has(self.topic) && has(self.topic.name) && self.readFrom.topic == self.topic.name))"
            - fieldPath: .readFrom.cluster.prefix
              message: has no effect, since nothing is created on that cluster
              rule: "!(has(self.readFrom) && has(self.readFrom.cluster) && has(self.readFrom.cluster.prefix))"
            - fieldPath: .readFrom
              message: "does not work with type: Model"
              rule: "!(has(self.readFrom) && has(self.type) && self.type in ['Model'])"
            - fieldPath: .readFrom
              message: does not work with producer.transactions.exactlyOnce
              rule: "!(has(self.readFrom) && has(self.producer) && has(self.producer.transactions) && has(self.producer.transactions.exactlyOnce) && self.producer.transactions.exactlyOnce)"
            - fieldPath: .type
              message: "the Native client does not have this: remove it, or set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && has(self.type) && self.type in ['Model'])"
            - fieldPath: .producer.transactions
              message: "the Native client does not have this: remove it, or set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && has(self.producer) && has(self.producer.transactions))"
            - fieldPath: .consumer.group
              message: "the Native client does not have this: remove it, or set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && has(self.consumer) && has(self.consumer.group))"
            - fieldPath: .faults
              message: "the Native client does not have this: remove it, or set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && (has(self.faults) && has(self.faults.seed) || has(self.faults) && has(self.faults.preset) || (has(self.faults) && has(self.faults.rates) && has(self.faults.rates.CommitUnknown) || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.Conflict) || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.TransactionTooOld) || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.ReadError)) || has(self.faults) && has(self.faults.once) && size(self.faults.once) > 0 || has(self.faults) && has(self.faults.sweep) && self.faults.sweep))"
            - fieldPath: .disruptions
              message: "the Native client joins no group, so it has no group coordinator: set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && has(self.disruptions) && self.disruptions.exists(item, has(item.target) && has(item.target.coordinator) && item.target.coordinator in ['Group']))"
            - fieldPath: .disruptions
              message: "the Native client joins no group, so RestartConsumers has no members to restart: set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && has(self.disruptions) && self.disruptions.exists(item, has(item.action) && item.action in ['RestartConsumers']))"
            - fieldPath: .producer.config
              message: "holds a property that the Native client does not have (the reference marks those that it has): remove it, or set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && has(self.producer) && has(dyn(self.producer).config) && ['compression.level','queue.buffering.max.messages','transaction.timeout.ms','client.rack','connections.max.idle.ms','metadata.max.age.ms','reconnect.backoff.ms','reconnect.backoff.max.ms','retry.backoff.ms','retry.backoff.max.ms','socket.keepalive.enable','socket.nagle.disable','socket.receive.buffer.bytes','receive.buffer.bytes','socket.send.buffer.bytes','send.buffer.bytes','socket.timeout.ms'].exists(key, dyn(self.producer).config[?key].hasValue()))"
            - fieldPath: .consumer.config
              message: "holds a property that the Native client does not have (the reference marks those that it has): remove it, or set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && has(self.consumer) && has(dyn(self.consumer).config) && ['group.protocol','group.remote.assignor','heartbeat.interval.ms','max.poll.interval.ms','partition.assignment.strategy','queued.max.messages.kbytes','queued.min.messages','session.timeout.ms','client.rack','connections.max.idle.ms','metadata.max.age.ms','reconnect.backoff.ms','reconnect.backoff.max.ms','retry.backoff.ms','retry.backoff.max.ms','socket.keepalive.enable','socket.nagle.disable','socket.receive.buffer.bytes','receive.buffer.bytes','socket.send.buffer.bytes','send.buffer.bytes','socket.timeout.ms'].exists(key, dyn(self.consumer).config[?key].hasValue()))"
            - fieldPath: .tune.producer
              message: "holds a property that the Native client does not have (the reference marks those that it has): remove it, or set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && has(self.tune) && has(dyn(self.tune).producer) && ['compression.level','queue.buffering.max.messages','transaction.timeout.ms','client.rack','connections.max.idle.ms','metadata.max.age.ms','reconnect.backoff.ms','reconnect.backoff.max.ms','retry.backoff.ms','retry.backoff.max.ms','socket.keepalive.enable','socket.nagle.disable','socket.receive.buffer.bytes','receive.buffer.bytes','socket.send.buffer.bytes','send.buffer.bytes','socket.timeout.ms'].exists(key, dyn(self.tune).producer[?key].hasValue()))"
            - fieldPath: .tune.consumer
              message: "holds a property that the Native client does not have (the reference marks those that it has): remove it, or set spec.client to Librdkafka"
              rule: "!(has(self.client) && self.client in ['Native'] && has(self.tune) && has(dyn(self.tune).consumer) && ['group.protocol','group.remote.assignor','heartbeat.interval.ms','max.poll.interval.ms','partition.assignment.strategy','queued.max.messages.kbytes','queued.min.messages','session.timeout.ms','client.rack','connections.max.idle.ms','metadata.max.age.ms','reconnect.backoff.ms','reconnect.backoff.max.ms','retry.backoff.ms','retry.backoff.max.ms','socket.keepalive.enable','socket.nagle.disable','socket.receive.buffer.bytes','receive.buffer.bytes','socket.send.buffer.bytes','send.buffer.bytes','socket.timeout.ms'].exists(key, dyn(self.tune).consumer[?key].hasValue()))"
            - fieldPath: .faults.seed
              message: "has no effect without faults or type: Model"
              rule: "!(has(self.faults) && has(self.faults.seed) && !((has(self.faults) && has(self.faults.rates) && has(self.faults.rates.CommitUnknown) && self.faults.rates.CommitUnknown > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.Conflict) && self.faults.rates.Conflict > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.TransactionTooOld) && self.faults.rates.TransactionTooOld > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.ReadError) && self.faults.rates.ReadError > 0.0 || has(self.faults) && has(self.faults.preset) && self.faults.preset in ['RetryHeavy','RetryVeryHeavy','All'] || has(self.faults) && has(self.faults.once) && size(self.faults.once) > 0 || has(self.faults) && has(self.faults.sweep) && self.faults.sweep || has(self.type) && self.type in ['Model'])))"
            - fieldPath: .faults
              message: "would distort this type's trials: use type: Load"
              rule: "!((has(self.faults) && has(self.faults.rates) && has(self.faults.rates.CommitUnknown) && self.faults.rates.CommitUnknown > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.Conflict) && self.faults.rates.Conflict > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.TransactionTooOld) && self.faults.rates.TransactionTooOld > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.ReadError) && self.faults.rates.ReadError > 0.0 || has(self.faults) && has(self.faults.preset) && self.faults.preset in ['RetryHeavy','RetryVeryHeavy','All'] || has(self.faults) && has(self.faults.once) && size(self.faults.once) > 0) && has(self.type) && self.type in ['Stress','Capacity','Tune'])"
            - fieldPath: .faults.sweep
              message: works only with types Integrity, Load and Model
              rule: "!(has(self.faults) && has(self.faults.sweep) && self.faults.sweep && !(has(self.type) && self.type in ['Integrity','Load','Model']))"
            - fieldPath: .faults.sweep
              message: "a sweep chooses its own faults: remove preset, rates and once"
              rule: "!(has(self.faults) && has(self.faults.sweep) && self.faults.sweep && (has(self.faults) && has(self.faults.preset) || (has(self.faults) && has(self.faults.rates) && has(self.faults.rates.CommitUnknown) && self.faults.rates.CommitUnknown > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.Conflict) && self.faults.rates.Conflict > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.TransactionTooOld) && self.faults.rates.TransactionTooOld > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.ReadError) && self.faults.rates.ReadError > 0.0) || has(self.faults) && has(self.faults.once) && size(self.faults.once) > 0))"
            - fieldPath: .thresholds
              message: "a sweep measures no speed: remove the thresholds on speed"
              rule: "!(has(self.faults) && has(self.faults.sweep) && self.faults.sweep && (has(self.thresholds) && has(self.thresholds.minThroughput) || has(self.thresholds) && has(self.thresholds.maxAckLatency) || has(self.thresholds) && has(self.thresholds.maxEndToEndLatency) || has(self.thresholds) && has(self.thresholds.maxStall) || has(self.thresholds) && has(self.thresholds.regression)))"
            - fieldPath: .load
              message: "a sweep needs a fixed number of records: set load.records, and no duration or stages"
              rule: "!(has(self.faults) && has(self.faults.sweep) && self.faults.sweep && (has(self.load) && has(self.load.duration) || has(self.load) && has(self.load.stages)))"
            - fieldPath: .load.workers
              message: must be 1 with faults.sweep
              rule: "!(has(self.faults) && has(self.faults.sweep) && self.faults.sweep && has(self.load) && has(self.load.workers) && self.load.workers > 1)"
            - fieldPath: .readFrom
              message: does not work with faults.sweep
              rule: "!(has(self.faults) && has(self.faults.sweep) && self.faults.sweep && has(self.readFrom))"
            - fieldPath: .faults.rates
              message: Conflict and TransactionTooOld need producer.transactions
              rule: "!((has(self.faults) && has(self.faults.rates) && has(self.faults.rates.Conflict) && self.faults.rates.Conflict > 0.0 || has(self.faults) && has(self.faults.rates) && has(self.faults.rates.TransactionTooOld) && self.faults.rates.TransactionTooOld > 0.0) && !(has(self.producer) && has(self.producer.transactions)))"
            - fieldPath: .faults.once
              message: "overtaken does not work with TLS: remove it, or use a listener without TLS"
              rule: "!(has(self.faults) && has(self.faults.once) && self.faults.once.exists(item, has(item.overtaken) && item.overtaken) && has(self.cluster) && has(self.cluster.tls))"
            - fieldPath: .faults.once
              message: "a delayed commit is delivered before a later abort: set producer.transactions.abortPercent"
              rule: "!(has(self.faults) && has(self.faults.once) && self.faults.once.exists(item, has(item.fault) && item.fault in ['DelayedRequest'] && has(item.operation) && item.operation in ['commit']) && has(self.producer) && has(self.producer.transactions) && !(has(self.producer) && has(self.producer.transactions) && has(self.producer.transactions.abortPercent) && self.producer.transactions.abortPercent > 0))"
            - fieldPath: .faults.once
              message: a fault at begin or commit needs producer.transactions
              rule: "!(has(self.faults) && has(self.faults.once) && self.faults.once.exists(item, has(item.operation) && item.operation in ['begin','commit']) && !(has(self.producer) && has(self.producer.transactions)))"
            - fieldPath: .faults.once
              message: a fault at abort needs producer.transactions.abortPercent
              rule: "!(has(self.faults) && has(self.faults.once) && self.faults.once.exists(item, has(item.operation) && item.operation in ['abort']) && !(has(self.producer) && has(self.producer.transactions) && has(self.producer.transactions.abortPercent) && self.producer.transactions.abortPercent > 0))"
            - fieldPath: .faults.once
              message: "a fault at audit does not work with type: Model"
              rule: "!(has(self.faults) && has(self.faults.once) && self.faults.once.exists(item, has(item.operation) && item.operation in ['audit']) && has(self.type) && self.type in ['Model'])"
            - fieldPath: .faults.once
              message: "names a partition that the topic does not have: they count from 0"
              rule: "!(has(self.faults) && has(self.faults.once) && size(self.faults.once) > 0 && has(self.topic) && has(self.topic.partitions) && self.faults.once.exists(once, has(once.partitions) && once.partitions.exists(partition, partition >= self.topic.partitions)))"
            - fieldPath: .faults.once
              message: "has two faults at the same occurrence of one operation: choose another occurrence"
              rule: "!(has(self.faults) && has(self.faults.once) && size(self.faults.once) > 0 && !self.faults.once.all(a, self.faults.once.exists_one(b, a.operation == b.operation && (has(a.occurrence) ? a.occurrence : 1) == (has(b.occurrence) ? b.occurrence : 1))))"
            - fieldPath: .disruptionOptions.random
              message: needs cluster.sandbox, or kafkatest run --sandbox
              rule: "!(has(self.disruptionOptions) && has(self.disruptionOptions.random) && !(has(self.cluster) && has(self.cluster.sandbox)))"
            - fieldPath: .disruptionOptions.random
              message: "generates the disruptions: remove one of the two"
              rule: "!(has(self.disruptionOptions) && has(self.disruptionOptions.random) && has(self.disruptions) && size(self.disruptions) > 0)"
            - fieldPath: .disruptionOptions.random
              message: needs at least 3 brokers in cluster.sandbox
              rule: "!(has(self.disruptionOptions) && has(self.disruptionOptions.random) && has(self.cluster) && has(self.cluster.sandbox) && has(self.cluster.sandbox.brokers) && !(has(self.cluster) && has(self.cluster.sandbox) && has(self.cluster.sandbox.brokers) && self.cluster.sandbox.brokers > 2))"
            - fieldPath: .disruptionOptions.random
              message: "would distort the trials of this type, or the cases of faults.sweep: use type: Load, with no sweep"
              rule: "!(has(self.disruptionOptions) && has(self.disruptionOptions.random) && (has(self.type) && self.type in ['Stress','Capacity','Tune'] || has(self.faults) && has(self.faults.sweep) && self.faults.sweep))"
            - fieldPath: .disruptionOptions.random
              message: needs a seed with thresholds.regression
              rule: "!(has(self.disruptionOptions) && has(self.disruptionOptions.random) && has(self.thresholds) && has(self.thresholds.regression) && !(has(self.disruptionOptions) && has(self.disruptionOptions.random) && has(self.disruptionOptions.random.seed)))"
            - fieldPath: .disruptionOptions
              message: has no effect without disruptions
              rule: "!(has(self.disruptionOptions) && !(has(self.disruptions) && size(self.disruptions) > 0) && !(has(self.disruptionOptions) && has(self.disruptionOptions.random)))"
            - fieldPath: .disruptions
              message: "would distort this type's trials: use type: Load"
              rule: "!(has(self.disruptions) && size(self.disruptions) > 0 && has(self.type) && self.type in ['Stress','Capacity','Tune'])"
            - fieldPath: .disruptions
              message: "thresholds.maxRpo does not work with type: Model"
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.thresholds) && has(item.thresholds.maxRpo)) && has(self.type) && self.type in ['Model'])"
            - fieldPath: .disruptions
              message: "AddPartitions does not work with type: Model"
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.action) && item.action in ['AddPartitions']) && has(self.type) && self.type in ['Model'])"
            - fieldPath: .faults.sweep
              message: does not work with disruptions
              rule: "!(has(self.disruptions) && size(self.disruptions) > 0 && has(self.faults) && has(self.faults.sweep) && self.faults.sweep)"
            - fieldPath: .disruptions
              message: "must be carried out at most 100 times in all: lower repeat"
              rule: "!(has(self.disruptions) && size(self.disruptions) > 0 && (size(self.disruptions) <= 0 ? 0 : has(self.disruptions[0].repeat) ? self.disruptions[0].repeat : 1) + (size(self.disruptions) <= 1 ? 0 : has(self.disruptions[1].repeat) ? self.disruptions[1].repeat : 1) + (size(self.disruptions) <= 2 ? 0 : has(self.disruptions[2].repeat) ? self.disruptions[2].repeat : 1) + (size(self.disruptions) <= 3 ? 0 : has(self.disruptions[3].repeat) ? self.disruptions[3].repeat : 1) + (size(self.disruptions) <= 4 ? 0 : has(self.disruptions[4].repeat) ? self.disruptions[4].repeat : 1) + (size(self.disruptions) <= 5 ? 0 : has(self.disruptions[5].repeat) ? self.disruptions[5].repeat : 1) + (size(self.disruptions) <= 6 ? 0 : has(self.disruptions[6].repeat) ? self.disruptions[6].repeat : 1) + (size(self.disruptions) <= 7 ? 0 : has(self.disruptions[7].repeat) ? self.disruptions[7].repeat : 1) + (size(self.disruptions) <= 8 ? 0 : has(self.disruptions[8].repeat) ? self.disruptions[8].repeat : 1) + (size(self.disruptions) <= 9 ? 0 : has(self.disruptions[9].repeat) ? self.disruptions[9].repeat : 1) + (size(self.disruptions) <= 10 ? 0 : has(self.disruptions[10].repeat) ? self.disruptions[10].repeat : 1) + (size(self.disruptions) <= 11 ? 0 : has(self.disruptions[11].repeat) ? self.disruptions[11].repeat : 1) + (size(self.disruptions) <= 12 ? 0 : has(self.disruptions[12].repeat) ? self.disruptions[12].repeat : 1) + (size(self.disruptions) <= 13 ? 0 : has(self.disruptions[13].repeat) ? self.disruptions[13].repeat : 1) + (size(self.disruptions) <= 14 ? 0 : has(self.disruptions[14].repeat) ? self.disruptions[14].repeat : 1) + (size(self.disruptions) <= 15 ? 0 : has(self.disruptions[15].repeat) ? self.disruptions[15].repeat : 1) > 100)"
            - fieldPath: .disruptions
              message: target.leaderOf and target.followerOf must be below topic.partitions
              rule: "!(has(self.disruptions) && size(self.disruptions) > 0 && has(self.topic) && has(self.topic.partitions) && self.disruptions.exists(step, has(step.target) && (has(step.target.leaderOf) && step.target.leaderOf >= self.topic.partitions || has(step.target.followerOf) && step.target.followerOf >= self.topic.partitions)))"
            - fieldPath: .disruptions
              message: "target.coordinator: Group needs a group, and this test reads in no group"
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.target) && has(item.target.coordinator) && item.target.coordinator in ['Group']) && (has(self.consumer) && has(self.consumer.assign) && self.consumer.assign || has(self.readFrom) || has(self.client) && self.client in ['Native'] || has(self.load) && has(self.load.workers) && self.load.workers > 1 && !(has(self.consumer) && has(self.consumer.group))))"
            - fieldPath: .disruptions
              message: "target.coordinator: Transaction needs producer.transactions"
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.target) && has(item.target.coordinator) && item.target.coordinator in ['Transaction']) && !(has(self.producer) && has(self.producer.transactions)))"
            - fieldPath: .topic.name
              message: "does not work with MoveLeaders, Reassign, AddPartitions or RestartConsumers, which change only a topic that the run creates: remove it"
              rule: "!(has(self.topic) && has(self.topic.name) && has(self.disruptions) && self.disruptions.exists(item, has(item.action) && item.action in ['MoveLeaders','Reassign','AddPartitions','RestartConsumers']))"
            - fieldPath: .disruptions
              message: RestartConsumers needs a group, and this test reads in no group
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.action) && item.action in ['RestartConsumers']) && (has(self.consumer) && has(self.consumer.assign) && self.consumer.assign || has(self.readFrom) || has(self.client) && self.client in ['Native'] || has(self.load) && has(self.load.workers) && self.load.workers > 1 && !(has(self.consumer) && has(self.consumer.group))))"
            - fieldPath: .disruptions
              message: "the last step has overlap, and no step follows it: remove overlap, or add a step"
              rule: "!(has(self.disruptions) && size(self.disruptions) > 0 && has(self.disruptions[size(self.disruptions) - 1].overlap) && self.disruptions[size(self.disruptions) - 1].overlap)"
            - fieldPath: .disruptions
              message: PowerLoss, WipeDisk and Upgrade need cluster.sandbox
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.action) && item.action in ['PowerLoss','WipeDisk','Upgrade']) && !(has(self.cluster) && has(self.cluster.sandbox)))"
            - fieldPath: .disruptions
              message: "a duration for Crash, CrashZone or Evict needs cluster.sandbox: a pod is restarted at once"
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.duration) && has(item.action) && item.action in ['Crash','CrashZone','Evict','PowerLoss','WipeDisk']) && !(has(self.cluster) && has(self.cluster.sandbox)))"
            - fieldPath: .disruptions
              message: "MoveLeaders with clean: false needs cluster.sandbox"
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.action) && item.action in ['MoveLeaders'] && has(item.clean) && !(has(item.clean) && item.clean)) && !(has(self.cluster) && has(self.cluster.sandbox)))"
            - fieldPath: .disruptions
              message: when.inSync and when.request need cluster.sandbox
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, (has(item.when) && has(item.when.inSync) || has(item.when) && has(item.when.request))) && !(has(self.cluster) && has(self.cluster.sandbox)))"
            - fieldPath: .disruptions
              message: "DropPackets does not work in a sandbox: use Delay or Isolate"
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.action) && item.action in ['DropPackets']) && has(self.cluster) && has(self.cluster.sandbox))"
            - fieldPath: .disruptions
              message: "when.request: commit needs producer.transactions"
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.when) && has(item.when.request) && item.when.request in ['commit']) && !(has(self.producer) && has(self.producer.transactions)))"
            - fieldPath: .disruptions
              message: "when.request: abort needs producer.transactions.abortPercent"
              rule: "!(has(self.disruptions) && self.disruptions.exists(item, has(item.when) && has(item.when.request) && item.when.request in ['abort']) && !(has(self.producer) && has(self.producer.transactions) && has(self.producer.transactions.abortPercent) && self.producer.transactions.abortPercent > 0))"
          status:
            default:
              observedGeneration: -1
            description: The latest run, and the verdict of the latest that has finished for this spec.
            properties:
              agenda:
                description: When the next run is due.
                properties:
                  due:
                    description: True while an edit has asked for a run that has not begun.
                    type: boolean
                  nextRunAt:
                    description: When the next scheduled run is due.
                    format: date-time
                    type: string
                  rerun:
                    description: A hash of `spec.rerun`. When it changes, a run is due.
                    type: string
                  schedule:
                    description: The schedule in force, with its time zone.
                    type: string
                  specHash:
                    description: >-
                      A hash of the spec without its scheduling fields. When it changes, the verdict
                      is cleared.
                    type: string
                type: object
              baseline:
                description: The earlier results that `thresholds.regression` compares a run with.
                properties:
                  fromRun:
                    description: The spec's `acceptRun` or `pinnedRun`, as it was when the baseline was learned.
                    format: int64
                    minimum: 0.0
                    type: integer
                  maxAckMs:
                    description: The highest ack latency that passes, in milliseconds.
                    format: double
                    type: number
                  maxEndToEndMs:
                    description: The highest end-to-end latency that passes, in milliseconds.
                    format: double
                    type: number
                  minThroughput:
                    description: >-
                      The fewest records a second that pass. It is absent while the baseline is being
                      learned.
                    format: int64
                    minimum: 0.0
                    type: integer
                  runs:
                    description: The runs that make the baseline. They stay here when they leave the history.
                    items:
                      properties:
                        latency:
                          description: The latency that the run measured, with the same fields as `status.latency`.
                          properties:
                            ack:
                              description: >-
                                The time from a record's scheduled send time until it was acknowledged, or its
                                send failed.
                              properties:
                                maxMs:
                                  description: The latency of the slowest record, in milliseconds.
                                  format: double
                                  type: number
                                p50Ms:
                                  description: The median latency, in milliseconds.
                                  format: double
                                  type: number
                                p95Ms:
                                  description: The 95th percentile of latency, in milliseconds.
                                  format: double
                                  type: number
                                p999Ms:
                                  description: The 99.9th percentile of latency, in milliseconds.
                                  format: double
                                  type: number
                                p99Ms:
                                  description: The 99th percentile of latency, in milliseconds.
                                  format: double
                                  type: number
                              type: object
                            endToEnd:
                              description: The time from a record's scheduled send time until the consumer received it.
                              properties:
                                maxMs:
                                  description: The latency of the slowest record, in milliseconds.
                                  format: double
                                  type: number
                                p50Ms:
                                  description: The median latency, in milliseconds.
                                  format: double
                                  type: number
                                p95Ms:
                                  description: The 95th percentile of latency, in milliseconds.
                                  format: double
                                  type: number
                                p999Ms:
                                  description: The 99.9th percentile of latency, in milliseconds.
                                  format: double
                                  type: number
                                p99Ms:
                                  description: The 99th percentile of latency, in milliseconds.
                                  format: double
                                  type: number
                              type: object
                            longestStallMs:
                              description: >-
                                The longest time that any partition acknowledged or delivered nothing while
                                records were waiting, in milliseconds.
                              format: double
                              type: number
                          type: object
                        number:
                          description: The run's number.
                          format: int64
                          minimum: 0.0
                          type: integer
                        throughput:
                          description: >-
                            The throughput that the run reached, with the same fields as
                            `status.throughput`.
                          properties:
                            bytesPerSecond:
                              description: >-
                                The bytes of record values that were acknowledged each second, before
                                compression.
                              format: int64
                              minimum: 0.0
                              type: integer
                            consumedRecordsPerSecond:
                              description: The run's own records that the consumer received each second, in all groups.
                              format: int64
                              minimum: 0.0
                              type: integer
                            generatorLimited:
                              description: True when the runner, and not Kafka, limited the speed.
                              type: boolean
                            recordsPerSecond:
                              description: The records that were acknowledged each second.
                              format: int64
                              minimum: 0.0
                              type: integer
                            unsentRecords:
                              description: >-
                                The records that were scheduled but not yet sent when the load ended. Their
                                wait until then counts in the latencies.
                              format: int64
                              minimum: 0.0
                              type: integer
                          type: object
                      type: object
                    type: array
                  workload:
                    description: A hash that identifies the workload, and the way that it was measured.
                    type: string
                type: object
              bottleneck:
                description: >-
                  What limited the run's speed, if the figures point to a quota, the runner or a
                  slow broker.
                type: string
              brokers:
                description: Each broker's share of the load, slowest broker first. The status holds 64.
                items:
                  description: A broker's share of the load, or a partition's.
                  properties:
                    acked:
                      description: The number of records that the broker or partition acknowledged.
                      format: int64
                      minimum: 0.0
                      type: integer
                    errors:
                      description: The number of sends to the broker or partition that failed.
                      format: int64
                      minimum: 0.0
                      type: integer
                    id:
                      description: The broker's id, or the partition's number.
                      format: int32
                      type: integer
                    latency:
                      description: >-
                        The time from when the client took each record until its send ended, to within
                        7%. A wait counts against the broker that caused it, even if another broker
                        acknowledged the records in the end.
                      properties:
                        maxMs:
                          description: The latency of the slowest record, in milliseconds.
                          format: double
                          type: number
                        p50Ms:
                          description: The median latency, in milliseconds.
                          format: double
                          type: number
                        p95Ms:
                          description: The 95th percentile of latency, in milliseconds.
                          format: double
                          type: number
                        p999Ms:
                          description: The 99.9th percentile of latency, in milliseconds.
                          format: double
                          type: number
                        p99Ms:
                          description: The 99th percentile of latency, in milliseconds.
                          format: double
                          type: number
                      type: object
                    readThrottleMs:
                      description: >-
                        The total throttle time that the broker reported to the consumers, in
                        milliseconds.
                      format: int64
                      minimum: 0.0
                      type: integer
                    writeThrottleMs:
                      description: >-
                        The total throttle time that the broker reported to the producers, in
                        milliseconds.
                      format: int64
                      minimum: 0.0
                      type: integer
                  type: object
                type: array
              capacity:
                description: >-
                  The highest rate that a Capacity test found. The run's throughput and latency
                  are those of the trial that confirmed it.
                properties:
                  atLeast:
                    description: >-
                      True when something other than the cluster ended the search, so the cluster may
                      take more.
                    type: boolean
                  bytesPerSecond:
                    description: The highest rate that the cluster sustained, in bytes of record values a second.
                    format: int64
                    minimum: 0.0
                    type: integer
                  limitedBy:
                    description: What ended the search.
                    type: string
                  recordsPerSecond:
                    description: The highest rate that the cluster sustained, in records a second.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              catchUp:
                description: How the consumer caught up after it was paused.
                properties:
                  backlog:
                    description: The number of records that were waiting when the consumer resumed.
                    format: int64
                    minimum: 0.0
                    type: integer
                  bytesPerSecond:
                    description: The bytes of record values read a second while catching up, in all groups.
                    format: int64
                    minimum: 0.0
                    type: integer
                  recordsPerSecond:
                    description: >-
                      The records read a second while catching up, in all groups. If that took under
                      a second, this is a lower bound.
                    format: int64
                    minimum: 0.0
                    type: integer
                  seconds:
                    description: How many seconds the consumer took to reach the end of the log.
                    format: double
                    type: number
                type: object
              client:
                description: "The client that ran: `Librdkafka` or `Native`."
                enum:
                - Auto
                - Librdkafka
                - Native
                type: string
              cluster:
                description: The Kafka cluster that the run connected to.
                properties:
                  brokers:
                    description: The number of brokers at the start of the run.
                    format: int64
                    minimum: 0.0
                    type: integer
                  embedded:
                    description: >-
                      True when the run used the in-process broker of `--embedded`, which says
                      nothing about a real cluster.
                    type: boolean
                  id:
                    description: Kafka's cluster id.
                    type: string
                  version:
                    description: >-
                      What the brokers' responses told of their Kafka version at the start of the
                      run, such as `metadata.version 4.1-IV1`. The protocol does not give the exact
                      release.
                    type: string
                type: object
              conditions:
                description: "`Ready`, `Reconciling` and `Stalled` follow kstatus. `Finished` is true once there is a verdict."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed. If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              consecutiveFailures:
                description: Failed runs since the last pass.
                format: int64
                minimum: 0.0
                type: integer
              consecutiveInconclusive:
                description: Inconclusive runs since the last run that passed or failed.
                format: int64
                minimum: 0.0
                type: integer
              disruptions:
                description: >-
                  Each time that a step of `spec.disruptions` was carried out, and its impact.
                  The status holds 64.
                items:
                  description: One time that a step was carried out.
                  properties:
                    action:
                      description: The step's action.
                      enum:
                      - Crash
                      - Freeze
                      - Evict
                      - Roll
                      - CrashZone
                      - MoveLeaders
                      - Reassign
                      - AddPartitions
                      - RestartConsumers
                      - Command
                      - Isolate
                      - Delay
                      - DropPackets
                      - PowerLoss
                      - WipeDisk
                      - Upgrade
                      type: string
                    after:
                      description: Latency after the recovery.
                      properties:
                        ack:
                          description: >-
                            The time from a record's scheduled send time until it was acknowledged, or its
                            send failed.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: The time from a record's scheduled send time until the consumer received it.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition acknowledged or delivered nothing while
                            records were waiting, in milliseconds.
                          format: double
                          type: number
                      type: object
                    aimedAt:
                      description: >-
                        When the targets were selected and passed the safety check. This is stored
                        before any broker is touched.
                      format: date-time
                      type: string
                    atSeconds:
                      description: >-
                        When the runner was told of the disruption, in seconds from the start of the
                        load.
                      format: double
                      type: number
                    before:
                      description: Latency before the disruption.
                      properties:
                        ack:
                          description: >-
                            The time from a record's scheduled send time until it was acknowledged, or its
                            send failed.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: The time from a record's scheduled send time until the consumer received it.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition acknowledged or delivered nothing while
                            records were waiting, in milliseconds.
                          format: double
                          type: number
                      type: object
                    confirmedAt:
                      description: When the disruption was seen to have taken effect.
                      format: date-time
                      type: string
                    consumeStallMs:
                      description: The longest stall of reads from any partition, in milliseconds.
                      format: double
                      type: number
                    deferred:
                      description: >-
                        True if the restart waited for Strimzi to roll the pod. The `during` latencies
                        include that wait.
                      type: boolean
                    during:
                      description: Latency from the disruption until the recovery.
                      properties:
                        ack:
                          description: >-
                            The time from a record's scheduled send time until it was acknowledged, or its
                            send failed.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: The time from a record's scheduled send time until the consumer received it.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition acknowledged or delivered nothing while
                            records were waiting, in milliseconds.
                          format: double
                          type: number
                      type: object
                    isrRecoveryMs:
                      description: >-
                        Milliseconds from when a target last responded, or left an ISR, until it had
                        rejoined every ISR.
                      format: int64
                      minimum: 0.0
                      type: integer
                    overlapping:
                      description: >-
                        True if the disruption began while an earlier step was held by `overlap`. The
                        two then have the same figures.
                      type: boolean
                    peakLag:
                      description: The most records that were acknowledged and not yet consumed.
                      format: int64
                      minimum: 0.0
                      type: integer
                    produceStallMs:
                      description: The longest stall of writes to any partition, in milliseconds.
                      format: double
                      type: number
                    proof:
                      description: How the disruption is known to have taken effect.
                      type: string
                    recoveredAt:
                      description: When the cluster was seen healthy again.
                      format: date-time
                      type: string
                    rpoMs:
                      description: >-
                        The most that any partition lost, in milliseconds of its load. 0 if no record
                        was lost.
                      format: double
                      type: number
                    seconds:
                      description: >-
                        Seconds from when the runner was told of the disruption until it was told of
                        the recovery.
                      format: double
                      type: number
                    step:
                      description: The index of the disruption's step in `spec.disruptions`.
                      format: int64
                      minimum: 0.0
                      type: integer
                    struckAt:
                      description: When the disruption was carried out.
                      format: date-time
                      type: string
                    undoneAt:
                      description: When the undoing of the disruption began, if its `duration` did not end it.
                      format: date-time
                      type: string
                    victims:
                      description: The brokers that the disruption hit, or in a dry run would hit.
                      items:
                        properties:
                          activeController:
                            description: True if the target was selected as the active controller.
                            type: boolean
                          broker:
                            description: The broker's id.
                            format: int32
                            type: integer
                          container:
                            description: >-
                              The container's id, or in a sandbox the number of the node's start, so that a
                              later process is never hit.
                            type: string
                          controllerOnly:
                            description: True if the target is a controller and no broker.
                            type: boolean
                          outMs:
                            description: Milliseconds that the broker had been out of sync earlier in the run.
                            format: int64
                            minimum: 0.0
                            type: integer
                          pod:
                            description: The broker's pod.
                            type: string
                          uid:
                            description: The pod's uid, so that a replacement pod is never hit.
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
              drift:
                description: How the speed changed over an Endurance test.
                properties:
                  ackP99Percent:
                    description: >-
                      The change in the p99 of ack latency from the run's first tenth to its last, in
                      percent.
                    format: double
                    type: number
                  endToEndP99Percent:
                    description: >-
                      The change in the p99 of end-to-end latency from the run's first tenth to its
                      last, in percent.
                    format: double
                    type: number
                  throughputPercent:
                    description: The change in throughput from the run's first tenth to its last, in percent.
                    format: double
                    type: number
                type: object
              faults:
                description: The seed, and the faults that fired.
                properties:
                  fired:
                    description: How many faults fired.
                    format: int64
                    minimum: 0.0
                    type: integer
                  log:
                    description: "The first faults that fired: 20 in the status, and 1,000 in the report."
                    items:
                      properties:
                        at:
                          description: When the fault had taken effect, by the runner's clock.
                          format: date-time
                          type: string
                        fault:
                          description: The fault that fired.
                          enum:
                          - CommitUnknown
                          - Conflict
                          - TransactionTooOld
                          - ReadError
                          - DelayedRequest
                          type: string
                        occurrence:
                          description: The occurrence of `operation` at which the fault fired, counted from 1.
                          format: int64
                          minimum: 0.0
                          type: integer
                        operation:
                          description: The operation at which the fault fired.
                          enum:
                          - produce
                          - begin
                          - commit
                          - abort
                          - read
                          - audit
                          type: string
                      required:
                      - at
                      - fault
                      - occurrence
                      - operation
                      type: object
                    type: array
                  seed:
                    description: The run's seed. Set `spec.faults.seed` to it to repeat the run.
                    format: int64
                    minimum: 0.0
                    type: integer
                  sweep:
                    description: What the fault sweep covered.
                    properties:
                      cuts:
                        description: "The number of cases planned: one for each fault at each point where it can fire."
                        format: int64
                        minimum: 0.0
                        type: integer
                      operations:
                        additionalProperties:
                          format: int64
                          minimum: 0.0
                          type: integer
                        description: How often each operation occurs in the load.
                        type: object
                      recovered:
                        description: The number of cases in which the run recovered from the fault.
                        format: int64
                        minimum: 0.0
                        type: integer
                    type: object
                type: object
              finishedEarly:
                description: True if the finish annotation ended the load.
                type: boolean
              history:
                description: The last `historyLimit` finished runs, newest first.
                items:
                  properties:
                    finishedAt:
                      description: When the run ended.
                      format: date-time
                      type: string
                    kafkaVersion:
                      description: The Kafka version, as far as Strimzi or the brokers told it.
                      type: string
                    latency:
                      description: The run's latencies.
                      properties:
                        ack:
                          description: >-
                            The time from a record's scheduled send time until it was acknowledged, or its
                            send failed.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: The time from a record's scheduled send time until the consumer received it.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition acknowledged or delivered nothing while
                            records were waiting, in milliseconds.
                          format: double
                          type: number
                      type: object
                    number:
                      description: The run's number.
                      format: int64
                      minimum: 0.0
                      type: integer
                    produceStallMs:
                      description: The longest that any of the run's disruptions stalled writes, in milliseconds.
                      format: double
                      type: number
                    reason:
                      description: The reason for the verdict.
                      type: string
                    records:
                      description: The run's record counts.
                      properties:
                        aborted:
                          description: >-
                            The records in transactions that were aborted, on purpose or not. They must
                            never be read.
                          format: int64
                          minimum: 0.0
                          type: integer
                        acked:
                          description: The records that Kafka acknowledged and, in a transaction, committed.
                          format: int64
                          minimum: 0.0
                          type: integer
                        corrupted:
                          description: The records that were found damaged. They are not also counted as lost.
                          format: int64
                          minimum: 0.0
                          type: integer
                        duplicated:
                          description: The extra copies of records in the log.
                          format: int64
                          minimum: 0.0
                          type: integer
                        expired:
                          description: The records that retention removed before the audit read them.
                          format: int64
                          minimum: 0.0
                          type: integer
                        foreign:
                          description: The records of other writers that arrived during the run, and were skipped.
                          format: int64
                          minimum: 0.0
                          type: integer
                        lost:
                          description: >-
                            The acknowledged records that are proved missing. It is absent, and not 0,
                            until the audit has accounted for every acknowledged record.
                          format: int64
                          minimum: 0.0
                          type: integer
                        reordered:
                          description: The records that were found after a record that was sent later.
                          format: int64
                          minimum: 0.0
                          type: integer
                        sent:
                          description: The records that were handed to the client.
                          format: int64
                          minimum: 0.0
                          type: integer
                        superseded:
                          description: >-
                            The deletes of a Model test, and the values that compaction removed after a
                            newer write.
                          format: int64
                          minimum: 0.0
                          type: integer
                        unknown:
                          description: >-
                            The records whose send ended without an acknowledgement. They may or may not be
                            in the log.
                          format: int64
                          minimum: 0.0
                          type: integer
                        verified:
                          description: The distinct acknowledged records that the audit found intact.
                          format: int64
                          minimum: 0.0
                          type: integer
                      type: object
                    report:
                      description: The ConfigMap with the run's report.
                      type: string
                    rerun:
                      description: "`spec.rerun` when the run was created."
                      type: string
                    throughput:
                      description: The run's throughput.
                      properties:
                        bytesPerSecond:
                          description: >-
                            The bytes of record values that were acknowledged each second, before
                            compression.
                          format: int64
                          minimum: 0.0
                          type: integer
                        consumedRecordsPerSecond:
                          description: The run's own records that the consumer received each second, in all groups.
                          format: int64
                          minimum: 0.0
                          type: integer
                        generatorLimited:
                          description: True when the runner, and not Kafka, limited the speed.
                          type: boolean
                        recordsPerSecond:
                          description: The records that were acknowledged each second.
                          format: int64
                          minimum: 0.0
                          type: integer
                        unsentRecords:
                          description: >-
                            The records that were scheduled but not yet sent when the load ended. Their
                            wait until then counts in the latencies.
                          format: int64
                          minimum: 0.0
                          type: integer
                      type: object
                    verdict:
                      description: The run's verdict.
                      enum:
                      - Passed
                      - Failed
                      - Inconclusive
                      type: string
                    workload:
                      description: >-
                        A hash of the run's load and of how it was measured. Only runs with the same
                        hash are compared.
                      type: string
                  required:
                  - finishedAt
                  - number
                  - reason
                  - verdict
                  type: object
                type: array
              knee:
                description: >-
                  The highest rate that a Stress test found. The run's throughput and latency are
                  those of the trial at that rate.
                properties:
                  atLeast:
                    description: >-
                      True when something other than the cluster ended the search, so the cluster may
                      take more.
                    type: boolean
                  bytesPerSecond:
                    description: The highest rate that the cluster sustained, in bytes of record values a second.
                    format: int64
                    minimum: 0.0
                    type: integer
                  limitedBy:
                    description: What ended the search.
                    type: string
                  recordsPerSecond:
                    description: The highest rate that the cluster sustained, in records a second.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              lastPassedAt:
                description: When a run last passed.
                format: date-time
                type: string
              latency:
                description: >-
                  The run's latencies, counted from each record's scheduled send time. While the
                  load runs, they cover the last 5 to 10 seconds, and include the records that are
                  still waiting.
                properties:
                  ack:
                    description: >-
                      The time from a record's scheduled send time until it was acknowledged, or its
                      send failed.
                    properties:
                      maxMs:
                        description: The latency of the slowest record, in milliseconds.
                        format: double
                        type: number
                      p50Ms:
                        description: The median latency, in milliseconds.
                        format: double
                        type: number
                      p95Ms:
                        description: The 95th percentile of latency, in milliseconds.
                        format: double
                        type: number
                      p999Ms:
                        description: The 99.9th percentile of latency, in milliseconds.
                        format: double
                        type: number
                      p99Ms:
                        description: The 99th percentile of latency, in milliseconds.
                        format: double
                        type: number
                    type: object
                  endToEnd:
                    description: The time from a record's scheduled send time until the consumer received it.
                    properties:
                      maxMs:
                        description: The latency of the slowest record, in milliseconds.
                        format: double
                        type: number
                      p50Ms:
                        description: The median latency, in milliseconds.
                        format: double
                        type: number
                      p95Ms:
                        description: The 95th percentile of latency, in milliseconds.
                        format: double
                        type: number
                      p999Ms:
                        description: The 99.9th percentile of latency, in milliseconds.
                        format: double
                        type: number
                      p99Ms:
                        description: The 99th percentile of latency, in milliseconds.
                        format: double
                        type: number
                    type: object
                  longestStallMs:
                    description: >-
                      The longest time that any partition acknowledged or delivered nothing while
                      records were waiting, in milliseconds.
                    format: double
                    type: number
                type: object
              leftovers:
                description: This test's topics and consumer groups that are still in Kafka.
                items:
                  properties:
                    bootstrapServers:
                      description: The bootstrap servers of the cluster that holds it.
                      type: string
                    error:
                      description: Why the last attempt to remove it failed.
                      type: string
                    evidence:
                      description: >-
                        True for the topic that a Failed run kept on purpose. A run that was only too
                        slow keeps none.
                      type: boolean
                    kind:
                      description: "`Topic` or `Group`."
                      enum:
                      - Topic
                      - Group
                      type: string
                    name:
                      description: >-
                        The name of the topic or group. It ends in the time (UTC) after which any run
                        on that cluster deletes it.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              message:
                description: A readable explanation of `reason`.
                type: string
              model:
                description: What a Model test did.
                properties:
                  compactionRan:
                    description: >-
                      Whether Kafka's log cleaner had removed any of the run's values by the last
                      comparison.
                    type: boolean
                  operations:
                    description: >-
                      The number of operations carried out. An operation that deletes all of a
                      writer's keys sends many records.
                    format: int64
                    minimum: 0.0
                    type: integer
                  verifications:
                    description: The number of times that the whole topic was compared with the model.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              notRuledOut:
                description: What the run could not look at, and so could not rule out.
                type: string
              observedGeneration:
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  test.
                format: int64
                type: integer
              offsets:
                description: >-
                  Each partition's offsets and counts of records. The status holds 64 partitions,
                  those with violations first.
                items:
                  properties:
                    acked:
                      description: The records that the partition acknowledged.
                      format: int64
                      minimum: 0.0
                      type: integer
                    end:
                      description: The partition's end offset at the audit, before any marker.
                      format: int64
                      type: integer
                    partition:
                      description: The partition's number.
                      format: int32
                      type: integer
                    resumedFrom:
                      description: The committed offset that a named group resumed from.
                      format: int64
                      type: integer
                    start:
                      description: The partition's end offset before the first send.
                      format: int64
                      type: integer
                    verified:
                      description: The acknowledged records that the audit found intact in the partition.
                      format: int64
                      minimum: 0.0
                      type: integer
                  type: object
                type: array
              offsetsOmitted:
                description: >-
                  The number of partitions that are left out of `offsets`, and are only in the
                  report.
                format: int64
                minimum: 0.0
                type: integer
              phase:
                description: "The phase of the latest run: `Pending`, `Running` or `Finished`."
                enum:
                - Pending
                - Running
                - Finished
                type: string
              reason:
                description: The reason for the verdict, or what the run is doing or waiting for.
                type: string
              records:
                description: What became of the run's records.
                properties:
                  aborted:
                    description: >-
                      The records in transactions that were aborted, on purpose or not. They must
                      never be read.
                    format: int64
                    minimum: 0.0
                    type: integer
                  acked:
                    description: The records that Kafka acknowledged and, in a transaction, committed.
                    format: int64
                    minimum: 0.0
                    type: integer
                  corrupted:
                    description: The records that were found damaged. They are not also counted as lost.
                    format: int64
                    minimum: 0.0
                    type: integer
                  duplicated:
                    description: The extra copies of records in the log.
                    format: int64
                    minimum: 0.0
                    type: integer
                  expired:
                    description: The records that retention removed before the audit read them.
                    format: int64
                    minimum: 0.0
                    type: integer
                  foreign:
                    description: The records of other writers that arrived during the run, and were skipped.
                    format: int64
                    minimum: 0.0
                    type: integer
                  lost:
                    description: >-
                      The acknowledged records that are proved missing. It is absent, and not 0,
                      until the audit has accounted for every acknowledged record.
                    format: int64
                    minimum: 0.0
                    type: integer
                  reordered:
                    description: The records that were found after a record that was sent later.
                    format: int64
                    minimum: 0.0
                    type: integer
                  sent:
                    description: The records that were handed to the client.
                    format: int64
                    minimum: 0.0
                    type: integer
                  superseded:
                    description: >-
                      The deletes of a Model test, and the values that compaction removed after a
                      newer write.
                    format: int64
                    minimum: 0.0
                    type: integer
                  unknown:
                    description: >-
                      The records whose send ended without an acknowledgement. They may or may not be
                      in the log.
                    format: int64
                    minimum: 0.0
                    type: integer
                  verified:
                    description: The distinct acknowledged records that the audit found intact.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              replication:
                description: The replicas of the topic that the audit read.
                properties:
                  factor:
                    description: The topic's replication factor at the start of the run.
                    format: int64
                    minimum: 0.0
                    type: integer
                  minInSyncReplicas:
                    description: The topic's `min.insync.replicas`, if the run may read its settings.
                    format: int64
                    minimum: 0.0
                    type: integer
                  replicasRead:
                    description: >-
                      The fewest replicas, the leader included, that the audit read of any partition.
                      It is 0 if the audit did not finish.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              run:
                description: The latest run.
                properties:
                  admittedAt:
                    description: When the run left the queue.
                    format: date-time
                    type: string
                  awaitsKafkaSince:
                    description: When the run began to wait for Strimzi's resources to be Ready.
                    format: date-time
                    type: string
                  bootstrapServers:
                    description: The bootstrap servers that the run connects to.
                    type: string
                  campaign:
                    description: The progress of the run's disruptions.
                    properties:
                      calmSince:
                        description: Since when the load has run undisturbed.
                        format: date-time
                        type: string
                      cluster:
                        description: >-
                          The cluster that the run disrupts, by its name in the chart's `disruptions`.
                          Empty if no step needs pods.
                        type: string
                      ending:
                        description: >-
                          Why there will be no more disruptions. The reason is `Verified` if the cluster
                          recovered from all of them.
                        properties:
                          message:
                            description: A readable explanation of `reason`.
                            type: string
                          reason:
                            description: The reason, as one word from the reference.
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      obstructedSince:
                        description: Since when the operator has been unable to read or write the cluster's Lease.
                        format: date-time
                        type: string
                      released:
                        description: >-
                          True once any freeze is undone, the health probe is deleted, and the Lease is
                          released.
                        type: boolean
                      strikes:
                        description: The disruptions so far.
                        items:
                          description: One time that a step was carried out.
                          properties:
                            action:
                              description: The step's action.
                              enum:
                              - Crash
                              - Freeze
                              - Evict
                              - Roll
                              - CrashZone
                              - MoveLeaders
                              - Reassign
                              - AddPartitions
                              - RestartConsumers
                              - Command
                              - Isolate
                              - Delay
                              - DropPackets
                              - PowerLoss
                              - WipeDisk
                              - Upgrade
                              type: string
                            after:
                              description: Latency after the recovery.
                              properties:
                                ack:
                                  description: >-
                                    The time from a record's scheduled send time until it was acknowledged, or its
                                    send failed.
                                  properties:
                                    maxMs:
                                      description: The latency of the slowest record, in milliseconds.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median latency, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                  type: object
                                endToEnd:
                                  description: The time from a record's scheduled send time until the consumer received it.
                                  properties:
                                    maxMs:
                                      description: The latency of the slowest record, in milliseconds.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median latency, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                  type: object
                                longestStallMs:
                                  description: >-
                                    The longest time that any partition acknowledged or delivered nothing while
                                    records were waiting, in milliseconds.
                                  format: double
                                  type: number
                              type: object
                            aimedAt:
                              description: >-
                                When the targets were selected and passed the safety check. This is stored
                                before any broker is touched.
                              format: date-time
                              type: string
                            atSeconds:
                              description: >-
                                When the runner was told of the disruption, in seconds from the start of the
                                load.
                              format: double
                              type: number
                            before:
                              description: Latency before the disruption.
                              properties:
                                ack:
                                  description: >-
                                    The time from a record's scheduled send time until it was acknowledged, or its
                                    send failed.
                                  properties:
                                    maxMs:
                                      description: The latency of the slowest record, in milliseconds.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median latency, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                  type: object
                                endToEnd:
                                  description: The time from a record's scheduled send time until the consumer received it.
                                  properties:
                                    maxMs:
                                      description: The latency of the slowest record, in milliseconds.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median latency, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                  type: object
                                longestStallMs:
                                  description: >-
                                    The longest time that any partition acknowledged or delivered nothing while
                                    records were waiting, in milliseconds.
                                  format: double
                                  type: number
                              type: object
                            confirmedAt:
                              description: When the disruption was seen to have taken effect.
                              format: date-time
                              type: string
                            consumeStallMs:
                              description: The longest stall of reads from any partition, in milliseconds.
                              format: double
                              type: number
                            deferred:
                              description: >-
                                True if the restart waited for Strimzi to roll the pod. The `during` latencies
                                include that wait.
                              type: boolean
                            during:
                              description: Latency from the disruption until the recovery.
                              properties:
                                ack:
                                  description: >-
                                    The time from a record's scheduled send time until it was acknowledged, or its
                                    send failed.
                                  properties:
                                    maxMs:
                                      description: The latency of the slowest record, in milliseconds.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median latency, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                  type: object
                                endToEnd:
                                  description: The time from a record's scheduled send time until the consumer received it.
                                  properties:
                                    maxMs:
                                      description: The latency of the slowest record, in milliseconds.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median latency, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile of latency, in milliseconds.
                                      format: double
                                      type: number
                                  type: object
                                longestStallMs:
                                  description: >-
                                    The longest time that any partition acknowledged or delivered nothing while
                                    records were waiting, in milliseconds.
                                  format: double
                                  type: number
                              type: object
                            isrRecoveryMs:
                              description: >-
                                Milliseconds from when a target last responded, or left an ISR, until it had
                                rejoined every ISR.
                              format: int64
                              minimum: 0.0
                              type: integer
                            overlapping:
                              description: >-
                                True if the disruption began while an earlier step was held by `overlap`. The
                                two then have the same figures.
                              type: boolean
                            peakLag:
                              description: The most records that were acknowledged and not yet consumed.
                              format: int64
                              minimum: 0.0
                              type: integer
                            produceStallMs:
                              description: The longest stall of writes to any partition, in milliseconds.
                              format: double
                              type: number
                            proof:
                              description: How the disruption is known to have taken effect.
                              type: string
                            recoveredAt:
                              description: When the cluster was seen healthy again.
                              format: date-time
                              type: string
                            rpoMs:
                              description: >-
                                The most that any partition lost, in milliseconds of its load. 0 if no record
                                was lost.
                              format: double
                              type: number
                            seconds:
                              description: >-
                                Seconds from when the runner was told of the disruption until it was told of
                                the recovery.
                              format: double
                              type: number
                            step:
                              description: The index of the disruption's step in `spec.disruptions`.
                              format: int64
                              minimum: 0.0
                              type: integer
                            struckAt:
                              description: When the disruption was carried out.
                              format: date-time
                              type: string
                            undoneAt:
                              description: When the undoing of the disruption began, if its `duration` did not end it.
                              format: date-time
                              type: string
                            victims:
                              description: The brokers that the disruption hit, or in a dry run would hit.
                              items:
                                properties:
                                  activeController:
                                    description: True if the target was selected as the active controller.
                                    type: boolean
                                  broker:
                                    description: The broker's id.
                                    format: int32
                                    type: integer
                                  container:
                                    description: >-
                                      The container's id, or in a sandbox the number of the node's start, so that a
                                      later process is never hit.
                                    type: string
                                  controllerOnly:
                                    description: True if the target is a controller and no broker.
                                    type: boolean
                                  outMs:
                                    description: Milliseconds that the broker had been out of sync earlier in the run.
                                    format: int64
                                    minimum: 0.0
                                    type: integer
                                  pod:
                                    description: The broker's pod.
                                    type: string
                                  uid:
                                    description: The pod's uid, so that a replacement pod is never hit.
                                    type: string
                                type: object
                              type: array
                          type: object
                        type: array
                    type: object
                  cleanupDone:
                    description: True once the operator has finished trying to remove the run's `leftovers`.
                    type: boolean
                  connections:
                    additionalProperties:
                      type: string
                    description: >-
                      The connection settings that Strimzi's resources gave for `cluster` and
                      `readFrom`, as JSON. They hold no credentials.
                    type: object
                  createdAt:
                    description: When the operator created the run.
                    format: date-time
                    type: string
                  finishedAt:
                    description: When the run ended.
                    format: date-time
                    type: string
                  group:
                    description: The run's consumer group. Absent if its consumers are assigned their partitions.
                    type: string
                  heardAt:
                    description: When the operator last read a new event from the runner.
                    format: date-time
                    type: string
                  id:
                    description: The run's unique id, which each of its records carries.
                    type: string
                  input:
                    description: >-
                      In an exactly-once test, the name of both the input topic and the processor's
                      consumer group.
                    type: string
                  job:
                    description: The run's Job, which is deleted once the report is stored.
                    type: string
                  jobUid:
                    description: >-
                      The Job's uid. It is set once the Job exists, so that a deleted Job is never
                      created again.
                    type: string
                  kafkaVersion:
                    description: The Kafka version, as Strimzi reports it.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: The test's first 32 labels when the run was created.
                    type: object
                  message:
                    description: A readable explanation of `reason`.
                    type: string
                  moreGroups:
                    description: The run's other consumer groups, if `consumer.groups` is above 1.
                    items:
                      type: string
                    type: array
                  number:
                    description: The run's number. A test's runs count from 1.
                    format: int64
                    minimum: 0.0
                    type: integer
                  pod:
                    description: The runner's pod, if the run has only one.
                    type: string
                  randomSeed:
                    description: >-
                      The seed of the run's random schedule. Set `spec.disruptionOptions.random.seed`
                      to it to repeat the steps.
                    format: int64
                    minimum: 0.0
                    type: integer
                  reason:
                    description: What a scheduled run is doing or waiting for.
                    type: string
                  report:
                    description: The ConfigMap with the run's events and its whole report.
                    type: string
                  rerun:
                    description: "`spec.rerun` when the run was created."
                    type: string
                  sandbox:
                    description: True if the run starts a Kafka of its own, which ends with the run.
                    type: boolean
                  scheduled:
                    description: >-
                      True if the schedule started the run. Until it ends, the status keeps any
                      previous run's verdict, figures and conditions.
                    type: boolean
                  seat:
                    description: >-
                      The run's entry in the queue for its Kafka cluster. A very small load does not
                      queue, and has none.
                    properties:
                      cluster:
                        description: >-
                          The cluster's bootstrap addresses, and its id if an earlier run learned it.
                          Runs that have any of these in common share a queue.
                        items:
                          type: string
                        type: array
                      exclusive:
                        description: True for a run that needs the cluster to itself.
                        type: boolean
                    type: object
                  settled:
                    description: >-
                      True once the run has ended and its Jobs and pods are gone. The next run can
                      then begin.
                    type: boolean
                  specHash:
                    description: A hash of the spec that the run uses.
                    type: string
                  startedAt:
                    description: When the runner started.
                    format: date-time
                    type: string
                  superseded:
                    description: >-
                      True if the spec was edited after the run began. The run's verdict is then not
                      the test's.
                    type: boolean
                  timeoutSeconds:
                    description: The run's timeout, in seconds.
                    format: int64
                    minimum: 0.0
                    type: integer
                  topic:
                    description: The topic that the run writes to.
                    type: string
                  workers:
                    description: The number of the run's workers, if it has more than one.
                    format: int64
                    minimum: 0.0
                    type: integer
                  workload:
                    description: >-
                      A hash of the run's load and of how it is measured. Only runs with the same
                      hash are compared.
                    type: string
                type: object
              sandbox:
                description: >-
                  The Kafka that the run started for itself, if it did. Its speed says nothing
                  about a cluster's.
                properties:
                  adjustments:
                    additionalProperties:
                      type: string
                    description: "The other settings that differ from Kafka's defaults: shorter timers, and sizes that fit one machine."
                    type: object
                  brokers:
                    description: The number of brokers.
                    format: int64
                    minimum: 0.0
                    type: integer
                  caveat:
                    description: What a reader of the run's figures must know about a sandbox.
                    type: string
                  config:
                    additionalProperties:
                      type: string
                    description: The settings that the test gave.
                    type: object
                  controllers:
                    description: The number of controllers.
                    format: int64
                    minimum: 0.0
                    type: integer
                  features:
                    additionalProperties:
                      type: string
                    description: The feature levels that the test gave.
                    type: object
                  logs:
                    description: Where the nodes' logs are, if the run did not pass.
                    type: string
                  version:
                    description: The release of Apache Kafka that the nodes were first started with.
                    type: string
                type: object
              spike:
                description: How the cluster recovered from the burst of a Spike test.
                properties:
                  peakBacklog:
                    description: The most records that were sent and not yet read.
                    format: int64
                    minimum: 0.0
                    type: integer
                  recoverySeconds:
                    description: >-
                      The seconds from the burst's end until latency and backlog were back at their
                      levels before it. It is absent if they never were.
                    format: double
                    type: number
                type: object
              stages:
                description: The figures of each stage or trial, if there are several. The status holds 64.
                items:
                  properties:
                    acked:
                      description: How many of the records scheduled in the stage were acknowledged.
                      format: int64
                      minimum: 0.0
                      type: integer
                    atSeconds:
                      description: When the stage began, in seconds from the first stage's start.
                      format: double
                      type: number
                    distress:
                      description: Why a trial of Stress or Capacity failed at its rate.
                      type: string
                    latency:
                      description: The stage's latency, with the same fields as `status.latency`.
                      properties:
                        ack:
                          description: >-
                            The time from a record's scheduled send time until it was acknowledged, or its
                            send failed.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: The time from a record's scheduled send time until the consumer received it.
                          properties:
                            maxMs:
                              description: The latency of the slowest record, in milliseconds.
                              format: double
                              type: number
                            p50Ms:
                              description: The median latency, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile of latency, in milliseconds.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile of latency, in milliseconds.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition acknowledged or delivered nothing while
                            records were waiting, in milliseconds.
                          format: double
                          type: number
                      type: object
                    name:
                      description: The name of the stage or trial.
                      type: string
                    rate:
                      description: The records a second that the stage asked for, on average.
                      format: double
                      type: number
                    seconds:
                      description: How many seconds the stage took, until its last acknowledgement.
                      format: double
                      type: number
                    throughput:
                      description: The stage's throughput, with the same fields as `status.throughput`.
                      properties:
                        bytesPerSecond:
                          description: >-
                            The bytes of record values that were acknowledged each second, before
                            compression.
                          format: int64
                          minimum: 0.0
                          type: integer
                        consumedRecordsPerSecond:
                          description: The run's own records that the consumer received each second, in all groups.
                          format: int64
                          minimum: 0.0
                          type: integer
                        generatorLimited:
                          description: True when the runner, and not Kafka, limited the speed.
                          type: boolean
                        recordsPerSecond:
                          description: The records that were acknowledged each second.
                          format: int64
                          minimum: 0.0
                          type: integer
                        unsentRecords:
                          description: >-
                            The records that were scheduled but not yet sent when the load ended. Their
                            wait until then counts in the latencies.
                          format: int64
                          minimum: 0.0
                          type: integer
                      type: object
                    warmUp:
                      description: True if the stage is a warm-up, and is left out of the run's figures.
                      type: boolean
                  type: object
                type: array
              thresholds:
                description: >-
                  Each threshold that the spec sets, beside the value that the run measured. The
                  status holds 64, missed ones first.
                items:
                  description: A threshold beside the value that the run measured.
                  properties:
                    disruption:
                      description: >-
                        For a disruption's threshold, the number of the disruption, counted from 1 in
                        `status.disruptions`.
                      format: int64
                      minimum: 0.0
                      type: integer
                    limit:
                      description: The threshold's value.
                      format: double
                      type: number
                    measured:
                      description: The value that the run measured. Absent if it measured none.
                      format: double
                      type: number
                    of:
                      description: >-
                        For `thresholds.regression`, which of the baseline's limits this is, such as
                        `maxAckLatency.p99`.
                      type: string
                    result:
                      description: "`Met`, `Missed`, or `NotJudged` if the run proved neither."
                      enum:
                      - Missed
                      - NotJudged
                      - Met
                      type: string
                    threshold:
                      description: >-
                        The field of the spec that set the limit, such as
                        `thresholds.maxAckLatency.p99`.
                      type: string
                    unit:
                      description: "The unit of `limit` and `measured`: `Milliseconds`, `RecordsPerSecond`, `Records` or `Brokers`."
                      enum:
                      - Milliseconds
                      - RecordsPerSecond
                      - Records
                      - Brokers
                      type: string
                    why:
                      description: Why the threshold was not judged.
                      type: string
                  required:
                  - limit
                  - result
                  - threshold
                  - unit
                  type: object
                type: array
              throughput:
                description: >-
                  The throughput that the run reached. While the load runs, it covers the last 5
                  to 10 seconds.
                properties:
                  bytesPerSecond:
                    description: >-
                      The bytes of record values that were acknowledged each second, before
                      compression.
                    format: int64
                    minimum: 0.0
                    type: integer
                  consumedRecordsPerSecond:
                    description: The run's own records that the consumer received each second, in all groups.
                    format: int64
                    minimum: 0.0
                    type: integer
                  generatorLimited:
                    description: True when the runner, and not Kafka, limited the speed.
                    type: boolean
                  recordsPerSecond:
                    description: The records that were acknowledged each second.
                    format: int64
                    minimum: 0.0
                    type: integer
                  unsentRecords:
                    description: >-
                      The records that were scheduled but not yet sent when the load ended. Their
                      wait until then counts in the latencies.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              transactions:
                description: How the run's transactions ended.
                properties:
                  aborted:
                    description: The transactions that were aborted on purpose, by a fault, or after an error.
                    format: int64
                    minimum: 0.0
                    type: integer
                  committed:
                    description: The transactions whose commit Kafka confirmed.
                    format: int64
                    minimum: 0.0
                    type: integer
                  unknown:
                    description: >-
                      The transactions whose commit was requested and never confirmed. Each must be
                      in the log whole or not at all.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              tune:
                description: >-
                  The ranking that a Tune test found. The run's throughput and latency are those
                  of the best combination.
                properties:
                  goal:
                    description: What the combinations are ranked by.
                    enum:
                    - Throughput
                    - AckLatency
                    - EndToEndLatency
                    type: string
                  ranking:
                    description: The combinations of settings, best first.
                    items:
                      properties:
                        generatorLimited:
                          description: True when the runner, and not Kafka, limited the combination's speed.
                          type: boolean
                        high:
                          description: The highest score among the combination's repeats.
                          format: double
                          type: number
                        low:
                          description: The lowest score among the combination's repeats.
                          format: double
                          type: number
                        missed:
                          description: >-
                            A threshold that the combination missed. It then ranks after all that met the
                            thresholds.
                          type: string
                        rank:
                          description: The combination's rank, from 1. Combinations that tie share a rank.
                          format: int64
                          minimum: 0.0
                          type: integer
                        score:
                          description: The median of the combination's repeats, in records a second or milliseconds.
                          format: double
                          type: number
                        settings:
                          description: The combination's settings, such as `linger.ms=20 compression.type=lz4`.
                          type: string
                      type: object
                    type: array
                required:
                - goal
                - ranking
                type: object
              verdict:
                description: "`Passed`, `Failed` or `Inconclusive`. Absent until a run of this spec has finished."
                enum:
                - Passed
                - Failed
                - Inconclusive
                type: string
              violations:
                description: >-
                  What went wrong, most severe first, even where a limit allowed it. The status
                  holds 20.
                items:
                  properties:
                    ackedAt:
                      description: >-
                        About when the first of the affected records was acknowledged, by the runner's
                        clock.
                      format: date-time
                      type: string
                    actual:
                      description: What happened instead of `expected`.
                      type: string
                    broker:
                      description: >-
                        The broker at fault, where that is known. With `ackedAt`, it is the broker that
                        acknowledged the first of the affected records.
                      format: int32
                      type: integer
                    count:
                      description: The number of records affected.
                      format: int64
                      minimum: 0.0
                      type: integer
                    expected:
                      description: What should have happened.
                      type: string
                    invariant:
                      description: "What was violated: one of the reasons for Failed, or `ClientResent`."
                      type: string
                    key:
                      description: The key that has the wrong value, in a Model test.
                      type: string
                    offsets:
                      description: >-
                        The first few ranges of offsets affected, such as `88100-89303`. If only their
                        bounds are known, the text starts with `within`.
                      type: string
                    partition:
                      description: The partition, if the violation concerns only one.
                      format: int32
                      type: integer
                    strike:
                      description: >-
                        The number of the disruption, counted from 1 in `status.disruptions`, that
                        exceeded its threshold.
                      format: int64
                      minimum: 0.0
                      type: integer
                    threshold:
                      description: >-
                        The field of the spec that set the limit, such as
                        `thresholds.maxAckLatency.p99`.
                      type: string
                  required:
                  - actual
                  - expected
                  - invariant
                  type: object
                type: array
              violationsOmitted:
                description: >-
                  The number of violations that are left out of `violations`, and are only in the
                  report.
                format: int64
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: KafkaTest
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kafkacanaries.kafkatest.dev
spec:
  group: kafkatest.dev
  names:
    kind: KafkaCanary
    plural: kafkacanaries
    shortNames:
    - kcanary
    singular: kafkacanary
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.brokersUp
      name: Brokers
      type: string
    - jsonPath: .status.unacknowledgedViolations
      name: Violations
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Watches every broker of a Kafka cluster all the time, and proves any loss of
          its own records.
        properties:
          spec:
            description: The cluster to watch, and how closely. A change restarts the canary.
            properties:
              auditInterval:
                description: "The time between two audits, which read the newest records again and prove any loss, from 1s to 10m. Default: 30s."
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                  rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
              cluster:
                description: >-
                  The Kafka cluster to watch, with the same fields as in a KafkaTest, except for
                  `sandbox`.
                properties:
                  bootstrapServers:
                    description: >-
                      The brokers to connect to first, as `host:port` with commas between. The port
                      defaults to 9092.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  prefix:
                    description: "What the names of the run's own topics, groups and transactional ids start with. Default: `kafkatest-`."
                    maxLength: 100
                    minLength: 1
                    pattern: ^[a-zA-Z0-9._-]+$
                    type: string
                  sandbox:
                    description: Only for a KafkaTest.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  sasl:
                    description: Logs in with SASL.
                    properties:
                      mechanism:
                        description: "The SASL mechanism: `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `OAUTHBEARER` or `AWS_MSK_IAM`."
                        enum:
                        - PLAIN
                        - SCRAM-SHA-256
                        - SCRAM-SHA-512
                        - OAUTHBEARER
                        - AWS_MSK_IAM
                        type: string
                      oauth:
                        description: >-
                          Where `OAUTHBEARER` gets its tokens, with the username and password as client
                          credentials.
                        properties:
                          audience:
                            description: The audience to request for the token.
                            type: string
                          ca:
                            description: "The root certificates to trust for `tokenEndpoint`, in PEM. Default: the system's roots."
                            properties:
                              env:
                                description: >-
                                  An environment variable that holds the value, in place of a Secret. Only
                                  `kafkatest run` accepts this.
                                type: string
                              file:
                                description: >-
                                  A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                                  this.
                                type: string
                              key:
                                description: The key in the Secret that holds the value.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  The name of a Secret in the test's namespace. It must match the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          extensions:
                            additionalProperties:
                              type: string
                            description: SASL extensions, such as Confluent Cloud's `logicalCluster`.
                            type: object
                          scope:
                            description: The scope to request for the token.
                            type: string
                          tokenEndpoint:
                            description: The URL at which the OAuth provider issues tokens.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - tokenEndpoint
                        type: object
                      password:
                        description: >-
                          The password, the OAuth client secret, or the AWS secret access key. With
                          `AWS_MSK_IAM` and no username or password, the pod's own AWS identity is used.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      region:
                        description: The cluster's AWS region, for `AWS_MSK_IAM`.
                        maxLength: 40
                        minLength: 1
                        type: string
                      username:
                        description: "A number or a string: the user, the OAuth client id, or the AWS access key id."
                        x-kubernetes-preserve-unknown-fields: true
                      usernameFrom:
                        description: >-
                          The user, the OAuth client id, or the AWS access key id, read from a Secret in
                          place of `username`.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                    required:
                    - mechanism
                    type: object
                  strimzi:
                    description: >-
                      Takes the address, the trusted certificates and the credentials from Strimzi's
                      resources in the test's namespace.
                    properties:
                      kafka:
                        description: >-
                          The name of the Kafka resource. The run waits until that resource is Ready at
                          its current generation.
                        maxLength: 253
                        minLength: 1
                        type: string
                      listener:
                        description: The name of one of the Kafka resource's listeners.
                        maxLength: 63
                        minLength: 1
                        type: string
                      user:
                        description: >-
                          The name of a KafkaUser, for a listener with `tls` or `scram-sha-512`
                          authentication.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - kafka
                    - listener
                    type: object
                  tls:
                    description: Connects with TLS. `{}` trusts the system's root certificates.
                    properties:
                      ca:
                        description: "The certificates to trust, in PEM: roots, intermediates or the brokers' own. They may be in any Secret of the namespace. Default: the system's roots."
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      caPem:
                        description: The certificates to trust, written out in PEM, in place of `ca`.
                        maxLength: 65536
                        type: string
                      certificate:
                        description: The client's certificate and its chain, in PEM, for mutual TLS.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      key:
                        description: The private key of the client's certificate, in PEM.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      keyPassword:
                        description: >-
                          The password of an encrypted `key`, or of the key in a JKS keystore if it
                          differs from `keystorePassword`.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      keystore:
                        description: >-
                          A JKS or PKCS12 store with the client's key and certificate, in place of
                          `certificate` and `key`.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      keystorePassword:
                        description: The keystore's password.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      skipHostnameCheck:
                        description: >-
                          If true, a trusted certificate is accepted even if it does not name the broker.
                          Anyone who has such a certificate can then pose as the broker.
                        type: boolean
                      truststore:
                        description: A JKS or PKCS12 store of the certificates to trust, in place of `ca`.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      truststorePassword:
                        description: The truststore's password. A JKS truststore can be read without it.
                        properties:
                          env:
                            description: >-
                              An environment variable that holds the value, in place of a Secret. Only
                              `kafkatest run` accepts this.
                            type: string
                          file:
                            description: >-
                              A file that holds the value, in place of a Secret. Only `kafkatest run` accepts
                              this.
                            type: string
                          key:
                            description: The key in the Secret that holds the value.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              The name of a Secret in the test's namespace. It must match the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .sandbox
                  message: "is only for a KafkaTest: give bootstrapServers or strimzi"
                  rule: "!has(self.sandbox)"
                - message: set one of bootstrapServers and strimzi
                  rule: has(self.sandbox) || has(self.bootstrapServers) != has(self.strimzi)
                - fieldPath: .tls
                  message: set ca or caPem, not both
                  rule: "!(has(self.tls) && has(self.tls.ca) && has(self.tls) && has(self.tls.caPem))"
                - fieldPath: .tls
                  message: mutual TLS needs both certificate and key
                  rule: "!((has(self.tls) && has(self.tls.certificate) && !(has(self.tls) && has(self.tls.key)) || has(self.tls) && has(self.tls.key) && !(has(self.tls) && has(self.tls.certificate))))"
                - fieldPath: .tls
                  message: set truststore or a PEM ca, not both
                  rule: "!(has(self.tls) && has(self.tls.truststore) && (has(self.tls) && has(self.tls.ca) || has(self.tls) && has(self.tls.caPem)))"
                - fieldPath: .tls
                  message: set keystore, or certificate and key, not both
                  rule: "!(has(self.tls) && has(self.tls.keystore) && has(self.tls) && has(self.tls.key))"
                - fieldPath: .tls
                  message: truststorePassword has no effect without truststore
                  rule: "!(has(self.tls) && has(self.tls.truststorePassword) && !(has(self.tls) && has(self.tls.truststore)))"
                - fieldPath: .tls
                  message: keystorePassword has no effect without keystore
                  rule: "!(has(self.tls) && has(self.tls.keystorePassword) && !(has(self.tls) && has(self.tls.keystore)))"
                - fieldPath: .tls
                  message: keyPassword has no effect without key or keystore
                  rule: "!(has(self.tls) && has(self.tls.keyPassword) && !(has(self.tls) && has(self.tls.key)) && !(has(self.tls) && has(self.tls.keystore)))"
                - fieldPath: .sasl
                  message: set username or usernameFrom, not both
                  rule: "!(has(self.sasl) && has(dyn(self.sasl).username) && has(self.sasl) && has(self.sasl.usernameFrom))"
                - fieldPath: .sasl
                  message: needs both username and password
                  rule: "!(((has(self.sasl) && has(dyn(self.sasl).username) || has(self.sasl) && has(self.sasl.usernameFrom)) && !(has(self.sasl) && has(self.sasl.password)) || has(self.sasl) && has(self.sasl.password) && !((has(self.sasl) && has(dyn(self.sasl).username) || has(self.sasl) && has(self.sasl.usernameFrom)))))"
                - fieldPath: .sasl
                  message: needs a username and a password
                  rule: "!(has(self.sasl) && !(has(self.sasl) && has(self.sasl.password)) && !(has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['AWS_MSK_IAM']))"
                - fieldPath: .sasl
                  message: OAUTHBEARER needs oauth.tokenEndpoint, and no other mechanism takes oauth
                  rule: "!((has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['OAUTHBEARER'] && !(has(self.sasl) && has(self.sasl.oauth)) || has(self.sasl) && has(self.sasl.oauth) && !(has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['OAUTHBEARER'])))"
                - fieldPath: .sasl
                  message: AWS_MSK_IAM needs a region, and no other mechanism takes one
                  rule: "!((has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['AWS_MSK_IAM'] && !(has(self.sasl) && has(self.sasl.region)) || has(self.sasl) && has(self.sasl.region) && !(has(self.sasl) && has(self.sasl.mechanism) && self.sasl.mechanism in ['AWS_MSK_IAM'])))"
              deliveryTimeout:
                description: "A send that has no acknowledgement after this long counts as failed, from 1s to 5m. Default: 30s."
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                  rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
              ignoreBrokers:
                description: >-
                  The ids of brokers that the canary neither watches nor places replicas on, such
                  as one that is being removed.
                items:
                  format: int64
                  minimum: 0.0
                  type: integer
                maxItems: 1000
                type: array
              interval:
                description: "The time between two records to each partition, from 100ms to 1m. Default: 1s."
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                  rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
              lateAfter:
                description: "A record that is read later than this after it was sent counts as late. Default: 5s."
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                  rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
              latencyBuckets:
                description: "The upper bounds of the latency histograms' buckets, rising, such as `[10ms, 100ms, 1s]`. Default: 2ms, 5ms, 10ms, 25ms, 50ms, 100ms, 250ms, 500ms, 1s, 2.5s, 10s and 30s."
                items:
                  maxLength: 40
                  type: string
                  x-kubernetes-validations:
                  - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                    rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                maxItems: 30
                minItems: 1
                type: array
              pod:
                description: Settings for the canary's pod. `kafkatest canary` ignores them.
                properties:
                  affinity:
                    description: The scheduling constraints of the runner's pod, as in a pod's spec.
                    properties:
                      nodeAffinity:
                        description: Describes node affinity scheduling rules for the pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node matches the corresponding matchExpressions; the node(s)
                              with the highest sum are the most preferred.
                            items:
                              description: >-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is
                                also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  description: >-
                                    Weight associated with matching the corresponding nodeSelectorTerm, in the
                                    range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to an update), the system may or may not try to eventually evict the pod from
                              its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms. The terms are ORed.
                                items:
                                  description: >-
                                    A null or empty node selector term matches no objects. The requirements of them
                                    are ANDed. The TopologySelectorTerm type implements a subset of the
                                    NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        description: >-
                          Describes pod affinity scheduling rules (e.g. co-locate this pod in the same
                          node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node has pods which matches the corresponding podAffinityTerm;
                              the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to a pod label update), the system may or may not try to eventually evict the
                              pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        description: >-
                          Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in
                          the same node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the
                              anti-affinity expressions specified by this field, but it may choose a node that violates
                              one or more of the expressions. The node that is most preferred is the one with
                              the greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling anti-affinity expressions,
                              etc.), compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node has pods which matches the corresponding
                              podAffinityTerm; the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the anti-affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node. If the anti-affinity
                              requirements specified by this field cease to be met at some point during pod
                              execution (e.g. due to a pod label update), the system may or may not try to eventually
                              evict the pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be
                              satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    description: More annotations for the runner's pod.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: More labels for the runner's pod.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: The labels that the runner's node must have, as in a pod's spec.
                    type: object
                  resources:
                    description: >-
                      The CPU and memory of the runner's container. This replaces the default, which
                      requests 100m of CPU and 128Mi of memory, and limits memory to 512Mi, or more
                      with large records or many clients. Each node of a sandbox adds 200m and 384Mi to
                      the requests, and 640Mi to the limit.
                    properties:
                      limits:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: "The most resources that the runner's container may use, such as `memory: 1Gi`."
                        type: object
                      requests:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: "The resources that the runner's container requests, such as `cpu: 2`."
                        type: object
                    type: object
                  serviceAccountName:
                    description: >-
                      The service account of the runner's pod. It must match the install's
                      `allowedServiceAccounts`. Its token is never mounted.
                    maxLength: 253
                    minLength: 1
                    type: string
                  tolerations:
                    description: The taints that the runner's pod tolerates, as in a pod's spec.
                    items:
                      description: >-
                        The pod this Toleration is attached to tolerates any taint that matches the
                        triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: >-
                            Effect indicates the taint effect to match. Empty means match all taint
                            effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: >-
                            Key is the taint key that the toleration applies to. Empty means match all
                            taint keys. If the key is empty, operator must be Exists; this combination means to
                            match all values and all keys.
                          type: string
                        operator:
                          description: >-
                            Operator represents a key's relationship to the value. Valid operators are
                            Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                            that a pod can tolerate all taints of a particular category.
                          type: string
                        tolerationSeconds:
                          description: >-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                            default, it is not set, which means tolerate the taint forever (do not evict). Zero
                            and negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: >-
                            Value is the taint value the toleration matches to. If the operator is Exists,
                            the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                type: object
              probeInterval:
                description: "The time between two probes of each broker, each with a new connection and login, from 1s to 5m. Default: 5s."
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                  rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
              recordSize:
                description: "A number or a string: the bytes of each record's value, from 64 to 16Ki. Default: 100."
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number of bytes above zero, such as 500Mi or 10Gi
                  rule: "type(self) == int ? self >= 1 : self.matches('^ *[0-9.]+ *([kKMGTP]i?)?B? *$')"
              topic:
                description: >-
                  The topic that the records go to. By default the canary keeps a topic of its
                  own, with a partition led by each broker, and replaces it when brokers come and go.
                properties:
                  config:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Kafka topic settings for a topic that the canary creates, such as `min.insync.replicas`. Other settings take the cluster's defaults, except that the topic has `cleanup.policy: delete` and keeps records for six hours."
                    maxProperties: 64
                    type: object
                  name:
                    description: >-
                      The name of a topic to use, where the canary may not manage one. A missing
                      topic is created and kept. An existing topic is never altered or deleted, so only the
                      brokers that lead its partitions get writes. The name may not start with two
                      underscores.
                    maxLength: 249
                    minLength: 1
                    pattern: ^[a-zA-Z0-9._-]+$
                    type: string
                  replicationFactor:
                    description: "The number of replicas of each partition of a topic that the canary creates. Default: 3, or the number of brokers if that is less."
                    format: int64
                    maximum: 32767.0
                    minimum: 1.0
                    type: integer
                type: object
            required:
            - cluster
            type: object
          status:
            default:
              observedGeneration: -1
            description: >-
              What the canary sees now, and the violations that nobody has acknowledged. It
              does not change while Kafka is steady.
            properties:
              brokersUp:
                description: >-
                  How many of the watched brokers are up, such as `2/3`. Absent while that is not
                  known.
                type: string
              conditions:
                description: "`Ready`, `Reconciling` and `Stalled` follow kstatus. `Available` says whether Kafka works now, whatever the violations."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed. If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              connection:
                description: >-
                  The connection settings that Strimzi's resources last gave, which hold while
                  those resources are not Ready.
                properties:
                  cluster:
                    description: The settings, as JSON. They hold no credentials.
                    type: string
                  specHash:
                    description: A hash of the `spec.cluster` that was resolved.
                    type: string
                required:
                - cluster
                - specHash
                type: object
              copiedViolations:
                description: >-
                  Fingerprints of the latest violations, so that none is copied from a pod's log
                  twice.
                items:
                  type: string
                type: array
              deployment:
                description: The canary's Deployment.
                type: string
              deploymentHash:
                description: >-
                  A hash of the Deployment as the operator last wrote it, by which the operator
                  notices an edit.
                type: string
              downBrokers:
                description: The first 100 of the brokers that are down.
                items:
                  properties:
                    id:
                      description: The broker's id.
                      format: int32
                      type: integer
                    message:
                      description: How the broker failed first.
                      type: string
                  required:
                  - id
                  - message
                  type: object
                type: array
              lastViolation:
                description: The number of the newest violation, acknowledged or not.
                format: int64
                minimum: 0.0
                type: integer
              message:
                description: A readable explanation of `reason`.
                type: string
              observedGeneration:
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  canary.
                format: int64
                type: integer
              pod:
                description: The canary's pod.
                type: string
              reason:
                description: "`Healthy`, or in one word why the canary is not Ready."
                type: string
              restarts:
                description: How often the container of that pod has restarted.
                format: int32
                type: integer
              topic:
                description: The topic that the canary writes to.
                type: string
              unacknowledgedViolations:
                description: >-
                  How many violations nobody has acknowledged, including those that are no longer
                  listed.
                format: int64
                minimum: 0.0
                type: integer
              unavailablePartitions:
                description: The first 100 of the partitions that have stopped acknowledging writes.
                items:
                  format: int32
                  type: integer
                type: array
              violations:
                description: >-
                  The newest 16 of the violations that nobody has acknowledged, the oldest first.
                  Each has its `number`, `foundAt` and `topic`, and the fields of a test's
                  violation.
                items:
                  properties:
                    ackedAt:
                      description: >-
                        About when the first of the affected records was acknowledged, by the runner's
                        clock.
                      format: date-time
                      type: string
                    actual:
                      description: What happened instead of `expected`.
                      type: string
                    broker:
                      description: >-
                        The broker at fault, where that is known. With `ackedAt`, it is the broker that
                        acknowledged the first of the affected records.
                      format: int32
                      type: integer
                    count:
                      description: The number of records affected.
                      format: int64
                      minimum: 0.0
                      type: integer
                    expected:
                      description: What should have happened.
                      type: string
                    foundAt:
                      description: When the audit proved the violation, by the canary's clock.
                      format: date-time
                      type: string
                    invariant:
                      description: "What was violated: one of the reasons for Failed, or `ClientResent`."
                      type: string
                    key:
                      description: The key that has the wrong value, in a Model test.
                      type: string
                    number:
                      description: >-
                        The value for the annotation `kafkatest.dev/acknowledge`. A later violation has
                        a higher number.
                      format: int64
                      minimum: 0.0
                      type: integer
                    offsets:
                      description: >-
                        The first few ranges of offsets affected, such as `88100-89303`. If only their
                        bounds are known, the text starts with `within`.
                      type: string
                    partition:
                      description: The partition, if the violation concerns only one.
                      format: int32
                      type: integer
                    strike:
                      description: >-
                        The number of the disruption, counted from 1 in `status.disruptions`, that
                        exceeded its threshold.
                      format: int64
                      minimum: 0.0
                      type: integer
                    threshold:
                      description: >-
                        The field of the spec that set the limit, such as
                        `thresholds.maxAckLatency.p99`.
                      type: string
                    topic:
                      description: The topic that holds the evidence.
                      type: string
                  required:
                  - actual
                  - expected
                  - foundAt
                  - invariant
                  - number
                  - topic
                  type: object
                type: array
            type: object
        required:
        - spec
        title: KafkaCanary
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator-kafkatest
  namespace: "kafkatest-system"
  labels:
    app.kubernetes.io/name: kafkatest
    app.kubernetes.io/instance: "kafkatest"
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kafkatest:kafkatest-system:kafkatest
  labels:
    app.kubernetes.io/name: kafkatest
    app.kubernetes.io/instance: "kafkatest"
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [kafkatest.dev]
    resources: [kafkatests, kafkacanaries]
    verbs: [get, list, watch]
  - apiGroups: [kafkatest.dev]
    resources: [kafkatests/status, kafkacanaries/status]
    verbs: [update]
  - apiGroups: [kafka.strimzi.io]
    resources: [kafkas, kafkausers]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, update, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [list, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kafkatest:kafkatest-system:kafkatest
  labels:
    app.kubernetes.io/name: kafkatest
    app.kubernetes.io/instance: "kafkatest"
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kafkatest:kafkatest-system:kafkatest
subjects:
  - kind: ServiceAccount
    name: operator-kafkatest
    namespace: "kafkatest-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kafkatest-lease
  namespace: "kafkatest-system"
  labels:
    app.kubernetes.io/name: kafkatest
    app.kubernetes.io/instance: "kafkatest"
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kafkatest]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kafkatest-lease
  namespace: "kafkatest-system"
  labels:
    app.kubernetes.io/name: kafkatest
    app.kubernetes.io/instance: "kafkatest"
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kafkatest-lease
subjects:
  - kind: ServiceAccount
    name: operator-kafkatest
    namespace: "kafkatest-system"
---
apiVersion: v1
kind: Service
metadata:
  name: kafkatest-metrics
  namespace: "kafkatest-system"
  labels:
    app.kubernetes.io/name: kafkatest
    app.kubernetes.io/instance: "kafkatest"
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: kafkatest
    app.kubernetes.io/instance: "kafkatest"
    app.kubernetes.io/component: operator
  ports:
    - name: metrics
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kafkatest
  namespace: "kafkatest-system"
  labels:
    app.kubernetes.io/name: kafkatest
    app.kubernetes.io/instance: "kafkatest"
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: kafkatest
      app.kubernetes.io/instance: "kafkatest"
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kafkatest
        app.kubernetes.io/instance: "kafkatest"
        app.kubernetes.io/component: operator
        app.kubernetes.io/version: "0.1.0"
    spec:
      serviceAccountName: operator-kafkatest
      enableServiceLinks: false
      # No runAsUser: the image has one, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kafkatest
              app.kubernetes.io/instance: "kafkatest"
              app.kubernetes.io/component: operator
      containers:
        - name: operator
          image: "kafkatest:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - operator
            - "--runner-image=kafkatest:0.1.0"
            - --runner-image-pull-policy=IfNotPresent
            - --reaper-interval=30s
            - --reaper-start-timeout=5m
            - --reaper-silence-timeout=2m
            - --reaper-kafka-timeout=2h
            - --scheduler-interval=2s
            - --runs-per-cluster=3
            - --lease=kafkatest
            - "--listen=[::]:8080"
            - --log-format=json
            - "--allowed-service-account=kafkatest*"
            - "--allowed-secret=kafkatest*"
            - --sandbox-disk-limit=10Gi
          env:
            - name: RUST_LOG
              value: "info"
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 64Mi
