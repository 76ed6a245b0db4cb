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
      name: P99-ms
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
              The test. A change to anything but `schedule`, `timeZone`, `suspend` and
              `historyLimit` cancels the run in progress and clears the verdict.
            properties:
              audit:
                description: The second read, which checks every record after the load.
                properties:
                  replicas:
                    description: "`All` reads the leader and then each in-sync follower, which must serve the same records. `Leader` reads only the leader. Default: All, except for Stress, Capacity and Tune."
                    enum:
                    - All
                    - Leader
                    type: string
                type: object
              client:
                description: "`Librdkafka`, which applications use; `Native`, which is several times as fast and joins no group and has no transactions or faults; or `Auto`, the default: Native where the rate is unlimited or searched for, unless the test needs more."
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
                      Brokers to start from, as `host:port` with commas between. The port defaults to
                      9092.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  prefix:
                    description: "What the names of the run's own topics, groups and transactional ids start with. Default: `kafkatest-`."
                    maxLength: 100
                    minLength: 1
                    pattern: ^[a-zA-Z0-9._-]+$
                    type: string
                  sasl:
                    description: Log in with SASL.
                    properties:
                      mechanism:
                        description: "`PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `OAUTHBEARER` or `AWS_MSK_IAM`."
                        enum:
                        - PLAIN
                        - SCRAM-SHA-256
                        - SCRAM-SHA-512
                        - OAUTHBEARER
                        - AWS_MSK_IAM
                        type: string
                      oauth:
                        description: "For `OAUTHBEARER`: where to get tokens with those client credentials."
                        properties:
                          audience:
                            description: The audience to ask for.
                            type: string
                          ca:
                            description: "The roots to trust for that URL, in PEM. Default: the system's."
                            properties:
                              env:
                                description: "For `kafkatest run`: an environment variable instead."
                                type: string
                              file:
                                description: "For `kafkatest run`: a file instead."
                                type: string
                              key:
                                description: The key in it.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  A Secret in the test's namespace, whose name matches the install's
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
                            description: The scope to ask for.
                            type: string
                          tokenEndpoint:
                            description: The provider's token URL.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - tokenEndpoint
                        type: object
                      password:
                        description: >-
                          The password, the OAuth client secret, or the AWS secret access key. With
                          `AWS_MSK_IAM` and neither of these, the pod's own AWS identity is used.
                        properties:
                          env:
                            description: "For `kafkatest run`: an environment variable instead."
                            type: string
                          file:
                            description: "For `kafkatest run`: a file instead."
                            type: string
                          key:
                            description: The key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              A Secret in the test's namespace, whose name matches the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      region:
                        description: "For `AWS_MSK_IAM`: the cluster's region."
                        maxLength: 40
                        minLength: 1
                        type: string
                      username:
                        description: The user, the OAuth client id, or the AWS access key id.
                        x-kubernetes-preserve-unknown-fields: true
                      usernameFrom:
                        description: The same, from a Secret.
                        properties:
                          env:
                            description: "For `kafkatest run`: an environment variable instead."
                            type: string
                          file:
                            description: "For `kafkatest run`: a file instead."
                            type: string
                          key:
                            description: The key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              A Secret in the test's namespace, whose name matches the install's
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
                      Take the address, the trust and the login from Strimzi's resources in the
                      test's namespace.
                    properties:
                      kafka:
                        description: The Kafka resource. The run waits until it is Ready at its current generation.
                        maxLength: 253
                        minLength: 1
                        type: string
                      listener:
                        description: The name of one of its listeners.
                        maxLength: 63
                        minLength: 1
                        type: string
                      user:
                        description: A KafkaUser, for a listener with `tls` or `scram-sha-512` authentication.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - kafka
                    - listener
                    type: object
                  tls:
                    description: Use TLS. `{}` trusts the system's roots.
                    properties:
                      ca:
                        description: "The roots to trust, in PEM. This may be in any Secret. Default: the system's."
                        properties:
                          env:
                            description: "For `kafkatest run`: an environment variable instead."
                            type: string
                          file:
                            description: "For `kafkatest run`: a file instead."
                            type: string
                          key:
                            description: The key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              A Secret in the test's namespace, whose name matches the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      caPem:
                        description: The same, written out.
                        maxLength: 65536
                        type: string
                      certificate:
                        description: "For mutual TLS: the client's certificate and its chain, in PEM."
                        properties:
                          env:
                            description: "For `kafkatest run`: an environment variable instead."
                            type: string
                          file:
                            description: "For `kafkatest run`: a file instead."
                            type: string
                          key:
                            description: The key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              A Secret in the test's namespace, whose name matches the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      key:
                        description: Its private key, in PEM.
                        properties:
                          env:
                            description: "For `kafkatest run`: an environment variable instead."
                            type: string
                          file:
                            description: "For `kafkatest run`: a file instead."
                            type: string
                          key:
                            description: The key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              A Secret in the test's namespace, whose name matches the install's
                              `allowedSecrets`.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs secret and key; file and env are only for kafkatest run
                          rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                      keyPassword:
                        description: That key's password, if it is encrypted.
                        properties:
                          env:
                            description: "For `kafkatest run`: an environment variable instead."
                            type: string
                          file:
                            description: "For `kafkatest run`: a file instead."
                            type: string
                          key:
                            description: The key in it.
                            maxLength: 253
                            minLength: 1
                            type: string
                          secret:
                            description: >-
                              A Secret in the test's namespace, whose name matches the install's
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
                          Take a trusted certificate that does not name the broker. Anyone who has one
                          can then pose as it.
                        type: boolean
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set one of bootstrapServers and strimzi
                  rule: has(self.bootstrapServers) != has(self.strimzi)
              consumer:
                description: The live read, which runs beside the load and gives end-to-end latency.
                properties:
                  assign:
                    description: Read by assignment, in no group, so that no right on a group is needed.
                    type: boolean
                  config:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: >-
                      Client properties from the list of those allowed, by their librdkafka or Java
                      names.
                    type: object
                  count:
                    description: "Members of each group in each worker, no more than the worker has partitions. Default: as for producers."
                    format: int64
                    maximum: 32.0
                    minimum: 1.0
                    type: integer
                  group:
                    description: "A consumer group to use and keep; it resumes from its committed offsets. One that an application uses is refused. Default: a group of the run's own, which it removes."
                    maxLength: 249
                    minLength: 1
                    type: string
                  groups:
                    description: "Groups that each read every record. All but the first are the run's own. Default: 1."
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
                description: For all of those steps.
                properties:
                  cluster:
                    description: >-
                      One of the install's `disruptions`, by name. Needed only if several allow the
                      test's namespace.
                    maxLength: 40
                    minLength: 1
                    type: string
                  dryRun:
                    description: >-
                      List what each step would hit, and whether the guard allows it. No broker is
                      touched, and the run is Inconclusive.
                    type: boolean
                  patience:
                    description: "How long to wait for a healthy cluster, before a strike and after it. Default: 5m."
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                      rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                type: object
              disruptions:
                description: >-
                  Break the cluster under the load, one step after another. An administrator must
                  have allowed it. The load, 1,000 records a second by default, lasts until the
                  last step has recovered.
                items:
                  properties:
                    action:
                      description: "`Crash` kills a broker's process with SIGKILL. `Freeze` stops it for a while, which to its peers is a network partition. `Evict` has its pod replaced gracefully. `Roll` evicts each broker in turn. `CrashZone` crashes all that share the target's `broker.rack`."
                      enum:
                      - Crash
                      - Freeze
                      - Evict
                      - Roll
                      - CrashZone
                      type: string
                    after:
                      description: "Undisturbed load before each strike, and after the last. Default: 15s."
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                        rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    duration:
                      description: "For `Freeze`: how long, up to 10m. Kafka notices only after `broker.session.timeout.ms`, 9s by default."
                      maxLength: 40
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                        rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    repeat:
                      description: "How many times, up to 10. The target is found anew each time. Default: 1."
                      format: int64
                      maximum: 10.0
                      minimum: 1.0
                      type: integer
                    target:
                      description: "Which broker, found when the step fires. Default: the leader of partition 0."
                      maxProperties: 1
                      minProperties: 1
                      properties:
                        broker:
                          description: The broker with this id.
                          format: int64
                          minimum: 0.0
                          type: integer
                        coordinator:
                          description: The coordinator of the run's `Group`, or of its first producer's `Transaction`.
                          enum:
                          - Group
                          - Transaction
                          type: string
                        leaderOf:
                          description: The leader of this partition of the run's topic.
                          format: int64
                          minimum: 0.0
                          type: integer
                        random:
                          description: Any broker, picked with this seed.
                          format: int64
                          minimum: 0.0
                          type: integer
                        zone:
                          description: "For `CrashZone`: this `broker.rack`."
                          maxLength: 255
                          minLength: 1
                          type: string
                      type: object
                    thresholds:
                      description: What each of its strikes may cost.
                      properties:
                        maxConsumeStall:
                          description: The longest that any partition may deliver nothing.
                          maxLength: 40
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        maxIsrRecovery:
                          description: How long the broker may take to be back in every in-sync set.
                          maxLength: 40
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        maxLag:
                          description: The most records that may be acknowledged and not yet read.
                          format: int64
                          minimum: 0.0
                          nullable: true
                          type: integer
                        maxLatencyAfter:
                          description: Ack latency from then until the next strike.
                          minProperties: 1
                          nullable: true
                          properties:
                            max:
                              description: The slowest record.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p50:
                              description: The median.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p95:
                              description: The 95th percentile.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p99:
                              description: The 99th percentile.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p999:
                              description: The 99.9th percentile.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                          type: object
                        maxLatencyDuring:
                          description: Ack latency from the strike until the cluster has recovered.
                          minProperties: 1
                          nullable: true
                          properties:
                            max:
                              description: The slowest record.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p50:
                              description: The median.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p95:
                              description: The 95th percentile.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p99:
                              description: The 99th percentile.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                            p999:
                              description: The 99.9th percentile.
                              maxLength: 40
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                                rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                          type: object
                        maxProduceStall:
                          description: The longest that any partition may acknowledge nothing.
                          maxLength: 40
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        maxRpo:
                          description: >-
                            The age of the oldest lost record. It matters only where `thresholds.maxLost`
                            allows a loss.
                          maxLength: 40
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      type: object
                  required:
                  - action
                  type: object
                  x-kubernetes-validations:
                  - message: Freeze needs a duration, and no other action takes one
                    rule: has(self.duration) == (self.action == 'Freeze')
                  - message: "Roll restarts every broker: remove target"
                    rule: "!has(self.target) || self.action != 'Roll'"
                maxItems: 16
                type: array
              faults:
                description: >-
                  Faults on the client's side of the wire. They need no privileges, and touch
                  nobody else's traffic.
                properties:
                  once:
                    description: Up to 100 faults that fire once, each at a named point.
                    items:
                      properties:
                        duration:
                          description: "For ReadError: how long. Default: 500ms."
                          maxLength: 40
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        fault:
                          description: "`CommitUnknown`, `Conflict`, `TransactionTooOld` or `ReadError`."
                          enum:
                          - CommitUnknown
                          - Conflict
                          - TransactionTooOld
                          - ReadError
                          type: string
                        forever:
                          description: "For ReadError: reads never work again, so the run cannot pass."
                          type: boolean
                        occurrence:
                          description: "Which of those operations, from 1. Default: 1."
                          format: int64
                          minimum: 1.0
                          type: integer
                        operation:
                          description: "`produce`, `begin`, `commit`, `abort`, `read` or `audit`; one that this fault can strike."
                          enum:
                          - produce
                          - begin
                          - commit
                          - abort
                          - read
                          - audit
                          type: string
                        partitions:
                          description: "For ReadError: fail only fetches from the brokers that lead these partitions. Default: all."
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
                    maxItems: 100
                    type: array
                  preset:
                    description: "`None`; `RetryHeavy`, 5% of CommitUnknown and Conflict; `RetryVeryHeavy`, 20% of both; or `All`, 5% of every fault but 2% of TransactionTooOld. Faults that need transactions are left out of a test that has none."
                    enum:
                    - None
                    - RetryHeavy
                    - RetryVeryHeavy
                    - All
                    type: string
                  rates:
                    description: >-
                      The chance of each fault at each operation that it can strike, from 0 to 0.5,
                      over the preset's.
                    properties:
                      CommitUnknown:
                        description: >-
                          The broker applies a `produce`, `commit` or `abort`, and its answer is thrown
                          away.
                        format: double
                        maximum: 0.5
                        minimum: 0.0
                        type: number
                      Conflict:
                        description: >-
                          Just before a `commit`, a second producer takes the transactional id and fences
                          the first.
                        format: double
                        maximum: 0.5
                        minimum: 0.0
                        type: number
                      ReadError:
                        description: At a `read` or the `audit`, the next fetch fails.
                        format: double
                        maximum: 0.5
                        minimum: 0.0
                        type: number
                      TransactionTooOld:
                        description: >-
                          The transaction of a `begin` is held past its timeout, until the broker aborts
                          it.
                        format: double
                        maximum: 0.5
                        minimum: 0.0
                        type: number
                    type: object
                  seed:
                    description: "The same seed gives the same faults, and the same operations in a Model test. Default: a new one, which the status reports."
                    format: int64
                    minimum: 0.0
                    type: integer
                  sweep:
                    description: >-
                      Run the load once with no fault, and then once for each fault at each point
                      that it can strike.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: "a sweep chooses its own faults: remove preset, rates and once"
                  rule: "!has(self.sweep) || !self.sweep || !(has(self.preset) || has(self.rates) || has(self.once))"
              historyLimit:
                description: "How many finished runs keep their entry in `status.history` and their report, up to 100. Default: 10."
                format: int64
                maximum: 100.0
                minimum: 1.0
                type: integer
              load:
                description: What to send. The load ends at `records` or `duration`, whichever comes first.
                properties:
                  compressibility:
                    description: "The share of each value that the producer's codec removes. Default: 0, random bytes."
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    type: number
                  duration:
                    description: "How long to send for, up to 30 days. For Stress, Capacity and Tune: the length of each trial."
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
                    description: "Give each record a key, and send it to the partition that the Java client would. Default: no keys, and partitions take turns."
                    properties:
                      count:
                        description: How many different keys, up to 1,000,000.
                        format: int64
                        maximum: 1000000.0
                        minimum: 1.0
                        type: integer
                      distribution:
                        description: "`Uniform`, the default, or `Skewed`: the nth key is used 1/n as often as the first."
                        enum:
                        - Uniform
                        - Skewed
                        type: string
                    required:
                    - count
                    type: object
                  maxBytes:
                    description: "The most bytes of values to write, such as `10Gi`. Default: the type's, unless `records` or `duration` says where to stop. Stress, Capacity and Tune always have one."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number of bytes above zero, such as 500Mi or 10Gi
                      rule: "type(self) == int ? self >= 1 : self.matches('^ *[0-9.]+ *([kKMGTP]i?)?B? *$')"
                  maxRate:
                    description: "For Stress and Capacity: the highest rate to try. For Spike: the burst's, by default ten times the baseline."
                    maxLength: 40
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        must be whole records a second from 1 to 1000000000, bytes a second such as
                        10MiB/s, or the word unlimited
                      rule: "type(self) == int ? self >= 1 && self <= 1000000000 : self.matches('^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$')"
                  maxRecordSize:
                    description: With this, sizes are spread evenly from `recordSize` up to here.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        must be from 48 bytes (the header that identifies a record) to 100Mi, such as
                        100 or 1Ki
                      rule: "type(self) == int ? self >= 48 && self <= 104857600 : self.matches('^ *[0-9.]+ *([kKM]i?)?B? *$')"
                  rate:
                    description: "Records a second for the whole run, bytes a second such as `10MiB/s`, or `unlimited`. For Stress and Capacity: the first trial's. For Spike: the baseline. Default: the type's, less in proportion for larger records."
                    maxLength: 40
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        must be whole records a second from 1 to 1000000000, bytes a second such as
                        10MiB/s, or the word unlimited
                      rule: "type(self) == int ? self >= 1 && self <= 1000000000 : self.matches('^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$')"
                  recordSize:
                    description: "Bytes of each record's value, from 48 to 100Mi, as a number or with `k`, `Ki`, `M` or `Mi`. Default: 1Ki, and 100Ki for Volume."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        must be from 48 bytes (the header that identifies a record) to 100Mi, such as
                        100 or 1Ki
                      rule: "type(self) == int ? self >= 48 && self <= 104857600 : self.matches('^ *[0-9.]+ *([kKM]i?)?B? *$')"
                  records:
                    description: How many records to send. With neither this nor `duration`, the type decides.
                    format: int64
                    maximum: 1000000000000000.0
                    minimum: 1.0
                    type: integer
                  stages:
                    description: Any shape of load, as up to 50 stages that follow one another.
                    items:
                      properties:
                        duration:
                          description: How long it lasts.
                          maxLength: 40
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                            rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                        name:
                          description: "For the report. Default: its number."
                          maxLength: 63
                          minLength: 1
                          type: string
                        pauseConsumers:
                          description: >-
                            Stop the live read for this stage, to build a backlog. What is read until it
                            has caught up enters no latency.
                          type: boolean
                        rampTo:
                          description: The rate at its end, reached in a straight line.
                          maxLength: 40
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: >-
                              must be whole records a second from 1 to 1000000000, bytes a second such as
                              10MiB/s, or the word unlimited
                            rule: "type(self) == int ? self >= 1 && self <= 1000000000 : self.matches('^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$')"
                        rate:
                          description: As `load.rate`.
                          maxLength: 40
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: >-
                              must be whole records a second from 1 to 1000000000, bytes a second such as
                              10MiB/s, or the word unlimited
                            rule: "type(self) == int ? self >= 1 && self <= 1000000000 : self.matches('^([1-9][0-9]*|[Uu]nlimited|[0-9.]+ *([kKMG]?B|[KMG]iB?)/s)$')"
                        warmUp:
                          description: >-
                            Check its records, but leave it out of the run's figures and thresholds. Only
                            the first stages may be.
                          type: boolean
                      required:
                      - duration
                      - rate
                      type: object
                    maxItems: 50
                    minItems: 1
                    type: array
                  workers:
                    description: "Runner pods, up to 100. Each writes, reads and audits a share of the partitions. Default: 1."
                    format: int64
                    maximum: 100.0
                    minimum: 1.0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: "stages give the whole load: remove records, duration, rate, maxRate and maxBytes"
                  rule: "!has(self.stages) || !(has(self.records) || has(self.duration) || has(self.rate) || has(self.maxRate) || has(self.maxBytes))"
              model:
                description: "For `type: Model`, whose `load.records` and `load.rate` count operations."
                properties:
                  keys:
                    description: "How many keys there are. Default: 1,000."
                    format: int64
                    maximum: 100000.0
                    minimum: 1.0
                    type: integer
                  verifyEvery:
                    description: "Operations between one comparison with the topic and the next. Default: 5,000."
                    format: int64
                    maximum: 1000000.0
                    minimum: 1.0
                    type: integer
                  weights:
                    description: How often each operation is chosen, relative to the others.
                    properties:
                      deleteAll:
                        description: "Delete all of one writer's keys. Default: 1."
                        format: int64
                        minimum: 0.0
                        type: integer
                      deleteExisting:
                        description: "Delete a key that has a value. Default: 150."
                        format: int64
                        minimum: 0.0
                        type: integer
                      deleteMissing:
                        description: "Delete a key that has none. Default: 49."
                        format: int64
                        minimum: 0.0
                        type: integer
                      overwrite:
                        description: "Put a key that has one. Default: 400."
                        format: int64
                        minimum: 0.0
                        type: integer
                      putNew:
                        description: "Put a key that has no value. Default: 400."
                        format: int64
                        minimum: 0.0
                        type: integer
                    type: object
                  writers:
                    description: "Concurrent writers, each with a share of the keys. Default: 4."
                    format: int64
                    maximum: 16.0
                    minimum: 1.0
                    type: integer
                type: object
              pod:
                description: >-
                  Options for the runner's pod. `kafkatest run` has no pod, and says that it
                  leaves them out.
                properties:
                  affinity:
                    description: As in a pod.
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
                    description: More annotations for the pod.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: More labels for the pod.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: As in a pod.
                    type: object
                  resources:
                    description: >-
                      Replaces the default, which requests 100m of CPU and 128Mi of memory, and
                      limits memory to 512Mi, or more with large records or many clients.
                    properties:
                      limits:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: As in a container.
                        type: object
                      requests:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        description: As in a container.
                        type: object
                    type: object
                  serviceAccountName:
                    description: Must match the install's `allowedServiceAccounts`. Its token is never mounted.
                    maxLength: 253
                    minLength: 1
                    type: string
                  tolerations:
                    description: As in a pod.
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
                description: How to send it.
                properties:
                  config:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Client properties from the list of those allowed, by their librdkafka or Java names. Default: `acks: all`, idempotent."
                    type: object
                  count:
                    description: "Producers in each worker, which share its rate. Default: 1, or with the Native client one for every two cores."
                    format: int64
                    maximum: 16.0
                    minimum: 1.0
                    type: integer
                  transactions:
                    description: >-
                      Send in transactions, under an id of the run's own. A record is acknowledged
                      when its commit is. The default rate is then at most 20 transactions a second.
                    properties:
                      abortPercent:
                        description: "The share that is aborted on purpose, up to 90, and must never be read. Default: 0."
                        format: int64
                        maximum: 90.0
                        minimum: 0.0
                        type: integer
                      exactlyOnce:
                        description: >-
                          Write to an input topic of the run's own, and have a processor consume it,
                          transform it and produce it to `topic`, with its offsets in each transaction. The
                          output must hold each input exactly once.
                        type: boolean
                      records:
                        description: "Records in each, up to 100,000, spread over up to three partitions. Default: 100."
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
                description: "Verify the records somewhere else than they are written: behind a mirror, or at the end of a pipeline."
                properties:
                  cluster:
                    description: "As `spec.cluster`. Default: that cluster."
                    properties:
                      bootstrapServers:
                        description: >-
                          Brokers to start from, as `host:port` with commas between. The port defaults to
                          9092.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      prefix:
                        description: "What the names of the run's own topics, groups and transactional ids start with. Default: `kafkatest-`."
                        maxLength: 100
                        minLength: 1
                        pattern: ^[a-zA-Z0-9._-]+$
                        type: string
                      sasl:
                        description: Log in with SASL.
                        properties:
                          mechanism:
                            description: "`PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `OAUTHBEARER` or `AWS_MSK_IAM`."
                            enum:
                            - PLAIN
                            - SCRAM-SHA-256
                            - SCRAM-SHA-512
                            - OAUTHBEARER
                            - AWS_MSK_IAM
                            type: string
                          oauth:
                            description: "For `OAUTHBEARER`: where to get tokens with those client credentials."
                            properties:
                              audience:
                                description: The audience to ask for.
                                type: string
                              ca:
                                description: "The roots to trust for that URL, in PEM. Default: the system's."
                                properties:
                                  env:
                                    description: "For `kafkatest run`: an environment variable instead."
                                    type: string
                                  file:
                                    description: "For `kafkatest run`: a file instead."
                                    type: string
                                  key:
                                    description: The key in it.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  secret:
                                    description: >-
                                      A Secret in the test's namespace, whose name matches the install's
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
                                description: The scope to ask for.
                                type: string
                              tokenEndpoint:
                                description: The provider's token URL.
                                maxLength: 2048
                                minLength: 1
                                type: string
                            required:
                            - tokenEndpoint
                            type: object
                          password:
                            description: >-
                              The password, the OAuth client secret, or the AWS secret access key. With
                              `AWS_MSK_IAM` and neither of these, the pod's own AWS identity is used.
                            properties:
                              env:
                                description: "For `kafkatest run`: an environment variable instead."
                                type: string
                              file:
                                description: "For `kafkatest run`: a file instead."
                                type: string
                              key:
                                description: The key in it.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  A Secret in the test's namespace, whose name matches the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          region:
                            description: "For `AWS_MSK_IAM`: the cluster's region."
                            maxLength: 40
                            minLength: 1
                            type: string
                          username:
                            description: The user, the OAuth client id, or the AWS access key id.
                            x-kubernetes-preserve-unknown-fields: true
                          usernameFrom:
                            description: The same, from a Secret.
                            properties:
                              env:
                                description: "For `kafkatest run`: an environment variable instead."
                                type: string
                              file:
                                description: "For `kafkatest run`: a file instead."
                                type: string
                              key:
                                description: The key in it.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  A Secret in the test's namespace, whose name matches the install's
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
                          Take the address, the trust and the login from Strimzi's resources in the
                          test's namespace.
                        properties:
                          kafka:
                            description: The Kafka resource. The run waits until it is Ready at its current generation.
                            maxLength: 253
                            minLength: 1
                            type: string
                          listener:
                            description: The name of one of its listeners.
                            maxLength: 63
                            minLength: 1
                            type: string
                          user:
                            description: A KafkaUser, for a listener with `tls` or `scram-sha-512` authentication.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - kafka
                        - listener
                        type: object
                      tls:
                        description: Use TLS. `{}` trusts the system's roots.
                        properties:
                          ca:
                            description: "The roots to trust, in PEM. This may be in any Secret. Default: the system's."
                            properties:
                              env:
                                description: "For `kafkatest run`: an environment variable instead."
                                type: string
                              file:
                                description: "For `kafkatest run`: a file instead."
                                type: string
                              key:
                                description: The key in it.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  A Secret in the test's namespace, whose name matches the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          caPem:
                            description: The same, written out.
                            maxLength: 65536
                            type: string
                          certificate:
                            description: "For mutual TLS: the client's certificate and its chain, in PEM."
                            properties:
                              env:
                                description: "For `kafkatest run`: an environment variable instead."
                                type: string
                              file:
                                description: "For `kafkatest run`: a file instead."
                                type: string
                              key:
                                description: The key in it.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  A Secret in the test's namespace, whose name matches the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          key:
                            description: Its private key, in PEM.
                            properties:
                              env:
                                description: "For `kafkatest run`: an environment variable instead."
                                type: string
                              file:
                                description: "For `kafkatest run`: a file instead."
                                type: string
                              key:
                                description: The key in it.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  A Secret in the test's namespace, whose name matches the install's
                                  `allowedSecrets`.
                                maxLength: 253
                                minLength: 1
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs secret and key; file and env are only for kafkatest run
                              rule: has(self.secret) && has(self.key) && !has(self.file) && !has(self.env)
                          keyPassword:
                            description: That key's password, if it is encrypted.
                            properties:
                              env:
                                description: "For `kafkatest run`: an environment variable instead."
                                type: string
                              file:
                                description: "For `kafkatest run`: a file instead."
                                type: string
                              key:
                                description: The key in it.
                                maxLength: 253
                                minLength: 1
                                type: string
                              secret:
                                description: >-
                                  A Secret in the test's namespace, whose name matches the install's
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
                              Take a trusted certificate that does not name the broker. Anyone who has one
                              can then pose as it.
                            type: boolean
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set one of bootstrapServers and strimzi
                      rule: has(self.bootstrapServers) != has(self.strimzi)
                  patience:
                    description: "After the load, how long to wait when none of the missing records arrives. Default: 2m."
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                      rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                  topic:
                    description: "A topic that exists, and is only read. Default: `topic.name`."
                    maxLength: 249
                    minLength: 1
                    pattern: ^[a-zA-Z0-9._-]+$
                    type: string
                type: object
              rerun:
                description: >-
                  Exists only to be changed, which runs the test again. A release's version fits
                  well.
                x-kubernetes-preserve-unknown-fields: true
              schedule:
                description: >-
                  When to run, as five cron fields such as `*/10 * * * *`, or `@hourly` and the
                  like. The test then runs only at those times, and when `rerun` changes.
                maxLength: 200
                minLength: 1
                type: string
              suspend:
                description: Start no new run. One that is in progress goes on.
                type: boolean
              thresholds:
                description: What the cluster must achieve.
                properties:
                  maxAckLatency:
                    description: From the time that a record was due to be sent until its acknowledgement.
                    minProperties: 1
                    nullable: true
                    properties:
                      max:
                        description: The slowest record.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p50:
                        description: The median.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p95:
                        description: The 95th percentile.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p99:
                        description: The 99th percentile.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p999:
                        description: The 99.9th percentile.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    type: object
                  maxBrokersDown:
                    description: "Brokers that may be down before the load and after the audit. A broker is down if it holds a replica and is absent, or is out of sync for the run's topic. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxCorrupted:
                    description: "Records that may be damaged. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxDuplicated:
                    description: "Extra copies of records that the log may hold. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxEndToEndLatency:
                    description: From the time that a record was due to be sent until the live read received it.
                    minProperties: 1
                    nullable: true
                    properties:
                      max:
                        description: The slowest record.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p50:
                        description: The median.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p95:
                        description: The 95th percentile.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p99:
                        description: The 99th percentile.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                      p999:
                        description: The 99.9th percentile.
                        maxLength: 40
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                          rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                    type: object
                  maxLost:
                    description: "Records that may be missing although they were acknowledged, or read by the consumer. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxReordered:
                    description: "Records that may lie after one that was sent later. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  maxStall:
                    description: >-
                      The longest time that any partition, with records due, acknowledged or
                      delivered nothing.
                    maxLength: 40
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                      rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
                  maxUnacknowledged:
                    description: "Sends that may end without an acknowledgement, not counting those that the test's own faults cut. Past this the load stops. In a search they only mean that the rate did not hold. Default: 0."
                    format: int64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  minBrokers:
                    description: Brokers that must be up before the load and after the audit.
                    format: int64
                    minimum: 1.0
                    nullable: true
                    type: integer
                  minThroughput:
                    description: >-
                      Acknowledged records a second, from the first due time to the last
                      acknowledgement. It must be below the rate. For Capacity and Stress it is the least rate that
                      the search must find.
                    format: int64
                    minimum: 1.0
                    nullable: true
                    type: integer
                  regression:
                    description: >-
                      Fail a run that is slower than earlier ones of the same workload. `{}` takes
                      the defaults.
                    nullable: true
                    properties:
                      acceptRun:
                        description: "Accept a new level: learn the baseline again from this run on, even if it failed this gate."
                        format: int64
                        minimum: 1.0
                        nullable: true
                        type: integer
                      latencyPercent:
                        description: "The same for a rise in ack or end-to-end latency, which may always rise by 2 ms. Default: 50."
                        format: int64
                        maximum: 10000.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      percentile:
                        description: "Which latency to compare: `p50`, `p95` or `p99`. Default: p50, which is the least noisy."
                        enum:
                        - p50
                        - p95
                        - p99
                        nullable: true
                        type: string
                      pinnedRun:
                        description: >-
                          Compare with this one run instead, which must be in `status.history` when this
                          is set.
                        format: int64
                        minimum: 1.0
                        nullable: true
                        type: integer
                      runs:
                        description: "How many Passed runs make the baseline, from 3 to 20. It then stays as it is. Default: 5."
                        format: int64
                        maximum: 20.0
                        minimum: 3.0
                        nullable: true
                        type: integer
                      throughputPercent:
                        description: "A fall in throughput up to this is never a regression, however steady the baseline. Default: 10."
                        format: int64
                        maximum: 100.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: "pinnedRun is the whole baseline: remove runs and acceptRun"
                      rule: "!has(self.pinnedRun) || !(has(self.runs) || has(self.acceptRun))"
                type: object
              timeZone:
                description: "The schedule's zone, such as `Europe/Paris`. Default: UTC."
                maxLength: 64
                minLength: 1
                type: string
              timeout:
                description: "The longest that the run may take, counted from the runner's start. Past it the run is Inconclusive. Default: three times the planned load, plus ten minutes, or plus an hour with faults, transactions or a model."
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a time above zero with its unit, such as 50ms, 90s, 1h30m or 3d
                  rule: self.matches('^( *[0-9]+([.][0-9]+)? *[a-zµ]+)+ *$') && self.matches('[1-9]')
              topic:
                description: >-
                  Where the records go. By default, a fresh topic of the run's own, which it
                  removes.
                properties:
                  allowForeignRecords:
                    description: >-
                      Write to the named topic even though its newest records are not a test's. Its
                      consumers will receive ours.
                    type: boolean
                  config:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: "Kafka topic settings, such as `min.insync.replicas`. Others are the cluster's defaults, except that the run's own topic has `cleanup.policy: delete` and keeps records until a week past the run's timeout, and no more than 8 GiB of them. A Model test's is compacted, and rolls a segment each second."
                    maxProperties: 64
                    type: object
                  name:
                    description: >-
                      A topic to use. If it is missing it is created, and kept. If it exists it is
                      never altered or deleted, and the run stops if it contradicts the other fields here.
                    maxLength: 249
                    minLength: 1
                    pattern: ^[a-zA-Z0-9._-]+$
                    type: string
                  partitions:
                    description: "Default: enough for every broker to lead two, and for each consumer of each worker to have one."
                    format: int64
                    maximum: 10000.0
                    minimum: 1.0
                    type: integer
                  replicationFactor:
                    description: "Default: 3, or the number of brokers if that is less."
                    format: int64
                    maximum: 32767.0
                    minimum: 1.0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: "allowForeignRecords has no effect on the run's own topic: set topic.name, or remove it"
                  rule: has(self.name) || !has(self.allowForeignRecords) || !self.allowForeignRecords
              tune:
                description: "For `type: Tune`: the settings to try."
                properties:
                  consumer:
                    additionalProperties:
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    description: The same, for the live read.
                    type: object
                  goal:
                    description: "What to rank by: `Throughput`, or the p99 of `AckLatency` or `EndToEndLatency`. Default: Throughput at an unlimited rate, and otherwise EndToEndLatency."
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
                    description: "Producer properties, each with a list of values. Every combination runs, up to 32. With none here or under `consumer`: `linger.ms: [0, 20]` and `compression.type: [none, lz4]`."
                    type: object
                  repeats:
                    description: "How often each combination runs. Default: 3."
                    format: int64
                    maximum: 5.0
                    minimum: 2.0
                    type: integer
                type: object
              type:
                default: Integrity
                description: "A preset of defaults. Every type checks every record. `Integrity`: 100,000 records of 1 KiB at 20,000 a second. `Load`: a steady rate. `RoundTrip`: a low rate with no linger. `Stress`: rising rates, to find the knee. `Spike`: a burst, and the recovery from it. `Endurance`: an hour, and its drift. `Volume`: large records, and a backlog to catch up with. `Capacity`: the highest rate that holds the thresholds. `Tune`: settings, ranked. `Model`: puts and deletes on a compacted topic, compared with a map."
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
            - message: >-
                thresholds.minThroughput must be below load.rate, which is the most that the
                run will send
              rule: >-
                self.type in ['Stress', 'Capacity', 'Spike'] || !has(self.thresholds) ||
                !has(self.thresholds.minThroughput) || !has(self.load) || !has(self.load.rate) ||
                type(self.load.rate) != int || self.thresholds.minThroughput < self.load.rate
            - message: "model has no effect without type: Model"
              rule: "!has(self.model) || self.type == 'Model'"
            - message: "tune has no effect without type: Tune"
              rule: "!has(self.tune) || self.type == 'Tune'"
            - message: timeZone has no effect without schedule
              rule: "!has(self.timeZone) || has(self.schedule)"
          status:
            default:
              observedGeneration: -1
            description: The latest run, and the verdict of the latest that has finished for this spec.
            properties:
              agenda:
                description: What the test waits for.
                properties:
                  due:
                    description: True while a run is owed that has not begun.
                    type: boolean
                  nextRunAt:
                    description: The next time that the schedule names.
                    format: date-time
                    type: string
                  rerun:
                    description: The spec's `rerun`, to tell when it changes.
                    type: string
                  schedule:
                    description: The schedule and its zone.
                    type: string
                  specHash:
                    description: Identifies the spec, less its scheduling fields.
                    type: string
                type: object
              baseline:
                description: What `thresholds.regression` compares with.
                properties:
                  fromRun:
                    description: The spec's `acceptRun` or `pinnedRun`, as it was when this was learned.
                    format: int64
                    minimum: 0.0
                    type: integer
                  maxAckMs:
                    description: The highest ack latency that passes.
                    format: double
                    type: number
                  maxEndToEndMs:
                    description: The highest end-to-end latency that passes.
                    format: double
                    type: number
                  minThroughput:
                    description: The least records a second that pass. Absent while it is learning.
                    format: int64
                    minimum: 0.0
                    type: integer
                  runs:
                    description: Its runs. They stay here when they leave the history.
                    items:
                      properties:
                        latency:
                          description: As in the status.
                          properties:
                            ack:
                              description: Until the acknowledgement, or until the send failed.
                              properties:
                                maxMs:
                                  description: The slowest record.
                                  format: double
                                  type: number
                                p50Ms:
                                  description: The median, in milliseconds.
                                  format: double
                                  type: number
                                p95Ms:
                                  description: The 95th percentile.
                                  format: double
                                  type: number
                                p999Ms:
                                  description: The 99.9th percentile.
                                  format: double
                                  type: number
                                p99Ms:
                                  description: The 99th percentile.
                                  format: double
                                  type: number
                              type: object
                            endToEnd:
                              description: Until the live read received the record.
                              properties:
                                maxMs:
                                  description: The slowest record.
                                  format: double
                                  type: number
                                p50Ms:
                                  description: The median, in milliseconds.
                                  format: double
                                  type: number
                                p95Ms:
                                  description: The 95th percentile.
                                  format: double
                                  type: number
                                p999Ms:
                                  description: The 99.9th percentile.
                                  format: double
                                  type: number
                                p99Ms:
                                  description: The 99th percentile.
                                  format: double
                                  type: number
                              type: object
                            longestStallMs:
                              description: >-
                                The longest time that any partition, with records due, acknowledged or
                                delivered nothing.
                              format: double
                              type: number
                          type: object
                        number:
                          description: The run's number.
                          format: int64
                          minimum: 0.0
                          type: integer
                        throughput:
                          description: As in the status.
                          properties:
                            bytesPerSecond:
                              description: Bytes of their values a second, before compression.
                              format: int64
                              minimum: 0.0
                              type: integer
                            consumedRecordsPerSecond:
                              description: The run's own records that the live read received a second, in all its groups.
                              format: int64
                              minimum: 0.0
                              type: integer
                            generatorLimited:
                              description: True when the runner, and not Kafka, set the pace.
                              type: boolean
                            recordsPerSecond:
                              description: Acknowledged records a second.
                              format: int64
                              minimum: 0.0
                              type: integer
                            unsentRecords:
                              description: >-
                                Records that were due but not sent when the load ended. Their wait until then
                                is in the latencies.
                              format: int64
                              minimum: 0.0
                              type: integer
                          type: object
                      type: object
                    type: array
                  workload:
                    description: Identifies the workload, and the way that it was measured.
                    type: string
                type: object
              bottleneck:
                description: A quota, the runner or a slow broker, if the figures point to one.
                type: string
              brokers:
                description: Each broker's share, slowest first. The status holds 64.
                items:
                  description: A broker's share of the load, or a partition's.
                  properties:
                    acked:
                      description: Records that it acknowledged.
                      format: int64
                      minimum: 0.0
                      type: integer
                    errors:
                      description: Sends to it that failed.
                      format: int64
                      minimum: 0.0
                      type: integer
                    id:
                      description: Its number.
                      format: int32
                      type: integer
                    latency:
                      description: >-
                        From the time that the client took each record until its send ended, to within
                        7%. A broker has the waits that it caused, also where another broker acknowledged
                        the records in the end.
                      properties:
                        maxMs:
                          description: The slowest record.
                          format: double
                          type: number
                        p50Ms:
                          description: The median, in milliseconds.
                          format: double
                          type: number
                        p95Ms:
                          description: The 95th percentile.
                          format: double
                          type: number
                        p999Ms:
                          description: The 99.9th percentile.
                          format: double
                          type: number
                        p99Ms:
                          description: The 99th percentile.
                          format: double
                          type: number
                      type: object
                    readThrottleMs:
                      description: The same for the live read.
                      format: int64
                      minimum: 0.0
                      type: integer
                    writeThrottleMs:
                      description: The throttle time that it reported to the producers, in all.
                      format: int64
                      minimum: 0.0
                      type: integer
                  type: object
                type: array
              capacity:
                description: >-
                  What a Capacity test found. The run's throughput and latency are those of the
                  trial that confirmed it.
                properties:
                  atLeast:
                    description: >-
                      True when something other than the cluster ended the search, so the cluster may
                      take more.
                    type: boolean
                  bytesPerSecond:
                    description: The same, in bytes of values.
                    format: int64
                    minimum: 0.0
                    type: integer
                  limitedBy:
                    description: What ended the search.
                    type: string
                  recordsPerSecond:
                    description: The highest rate that held.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              catchUp:
                description: How the live read caught up after it was paused.
                properties:
                  backlog:
                    description: The records that waited when the live read resumed.
                    format: int64
                    minimum: 0.0
                    type: integer
                  bytesPerSecond:
                    description: The same, in bytes of values.
                    format: int64
                    minimum: 0.0
                    type: integer
                  recordsPerSecond:
                    description: >-
                      Records read a second meanwhile, in all groups. If it took under a second, this
                      is a lower bound.
                    format: int64
                    minimum: 0.0
                    type: integer
                  seconds:
                    description: How long it took to reach the log's end.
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
                description: The cluster that answered.
                properties:
                  brokers:
                    description: Brokers at the start of the run.
                    format: int64
                    minimum: 0.0
                    type: integer
                  embedded:
                    description: >-
                      True when this was the in-process broker of `--embedded`, which says nothing
                      about a real cluster.
                    type: boolean
                  id:
                    description: Kafka's cluster id.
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
                description: Failed runs since then.
                format: int64
                minimum: 0.0
                type: integer
              consecutiveInconclusive:
                description: Inconclusive runs since the last other verdict.
                format: int64
                minimum: 0.0
                type: integer
              disruptions:
                description: Each strike of `spec.disruptions`, and what it cost. The status holds 64.
                items:
                  description: One blow to one broker or zone.
                  properties:
                    action:
                      description: That step's action.
                      enum:
                      - Crash
                      - Freeze
                      - Evict
                      - Roll
                      - CrashZone
                      type: string
                    after:
                      description: Latency after that.
                      properties:
                        ack:
                          description: Until the acknowledgement, or until the send failed.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: Until the live read received the record.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition, with records due, acknowledged or
                            delivered nothing.
                          format: double
                          type: number
                      type: object
                    aimedAt:
                      description: When the guard allowed it. This is recorded before anything is touched.
                      format: date-time
                      type: string
                    atSeconds:
                      description: When the runner was told of it, in seconds from the load's start.
                      format: double
                      type: number
                    before:
                      description: Latency before it.
                      properties:
                        ack:
                          description: Until the acknowledgement, or until the send failed.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: Until the live read received the record.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition, with records due, acknowledged or
                            delivered nothing.
                          format: double
                          type: number
                      type: object
                    consumeStallMs:
                      description: The longest that any partition delivered nothing.
                      format: double
                      type: number
                    during:
                      description: Latency until the recovery.
                      properties:
                        ack:
                          description: Until the acknowledgement, or until the send failed.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: Until the live read received the record.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition, with records due, acknowledged or
                            delivered nothing.
                          format: double
                          type: number
                      type: object
                    isrRecoveryMs:
                      description: >-
                        From when a victim last answered, or left an in-sync set, until it was back in
                        all of them.
                      format: int64
                      minimum: 0.0
                      type: integer
                    peakLag:
                      description: The most records that were acknowledged and not yet read.
                      format: int64
                      minimum: 0.0
                      type: integer
                    produceStallMs:
                      description: The longest that any partition acknowledged nothing.
                      format: double
                      type: number
                    proof:
                      description: How it is known to have taken effect.
                      type: string
                    recoveredAt:
                      description: When the cluster was seen healthy again.
                      format: date-time
                      type: string
                    rpoMs:
                      description: "The age of the oldest lost record: how much of one partition's load is gone, as time. 0 if none is."
                      format: double
                      type: number
                    seconds:
                      description: From then until it was told of the recovery.
                      format: double
                      type: number
                    step:
                      description: Its step's index in `spec.disruptions`.
                      format: int64
                      minimum: 0.0
                      type: integer
                    struckAt:
                      description: When it was carried out.
                      format: date-time
                      type: string
                    victims:
                      description: What it hit, or in a dry run would hit.
                      items:
                        properties:
                          broker:
                            description: The broker's id.
                            format: int32
                            type: integer
                          container:
                            description: Its container's id, for the same reason.
                            type: string
                          outMs:
                            description: How long it had been out of in-sync sets in this run before.
                            format: int64
                            minimum: 0.0
                            type: integer
                          pod:
                            description: Its pod.
                            type: string
                          uid:
                            description: That pod's uid, so that its successor is never hit.
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
              drift:
                description: What an Endurance test found.
                properties:
                  ackP99Percent:
                    description: The same for the p99 of ack latency.
                    format: double
                    type: number
                  endToEndP99Percent:
                    description: The same for the p99 of end-to-end latency.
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
                    description: "The first of them: 20 in the status, and 1,000 in the report."
                    items:
                      properties:
                        at:
                          description: When it had taken effect, by the runner's clock.
                          format: date-time
                          type: string
                        fault:
                          description: Which fault.
                          enum:
                          - CommitUnknown
                          - Conflict
                          - TransactionTooOld
                          - ReadError
                          type: string
                        occurrence:
                          description: At which occurrence of it.
                          format: int64
                          minimum: 0.0
                          type: integer
                        operation:
                          description: At which operation.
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
                    description: Set `spec.faults.seed` to this to repeat the run.
                    format: int64
                    minimum: 0.0
                    type: integer
                  sweep:
                    description: What a sweep covered.
                    properties:
                      cuts:
                        description: "The cuts planned: each fault at each point that it can strike."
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
                        description: Those that the run recovered from.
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
                      description: When it ended.
                      format: date-time
                      type: string
                    latency:
                      description: As in the status.
                      properties:
                        ack:
                          description: Until the acknowledgement, or until the send failed.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: Until the live read received the record.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition, with records due, acknowledged or
                            delivered nothing.
                          format: double
                          type: number
                      type: object
                    number:
                      description: The run's number.
                      format: int64
                      minimum: 0.0
                      type: integer
                    produceStallMs:
                      description: The longest that any of its strikes stalled writes.
                      format: double
                      type: number
                    reason:
                      description: The reason for that.
                      type: string
                    records:
                      description: As in the status.
                      properties:
                        aborted:
                          description: In transactions that were aborted, on purpose or not. These must never be read.
                          format: int64
                          minimum: 0.0
                          type: integer
                        acked:
                          description: Acknowledged by Kafka and, in a transaction, committed.
                          format: int64
                          minimum: 0.0
                          type: integer
                        corrupted:
                          description: Found damaged. These are not also lost.
                          format: int64
                          minimum: 0.0
                          type: integer
                        duplicated:
                          description: Extra copies in the log.
                          format: int64
                          minimum: 0.0
                          type: integer
                        expired:
                          description: Removed by retention before the audit read them.
                          format: int64
                          minimum: 0.0
                          type: integer
                        foreign:
                          description: Other writers' records, which arrived during the run and were skipped.
                          format: int64
                          minimum: 0.0
                          type: integer
                        lost:
                          description: >-
                            Acknowledged, and proved missing. Records that an unfinished audit did not
                            reach are neither verified nor lost.
                          format: int64
                          minimum: 0.0
                          type: integer
                        reordered:
                          description: Found after a record that was sent later.
                          format: int64
                          minimum: 0.0
                          type: integer
                        sent:
                          description: Handed to the client.
                          format: int64
                          minimum: 0.0
                          type: integer
                        superseded:
                          description: "In a Model test: deletes, and values that compaction removed after a newer write."
                          format: int64
                          minimum: 0.0
                          type: integer
                        unknown:
                          description: Sent, and ended without an acknowledgement. These may or may not be in the log.
                          format: int64
                          minimum: 0.0
                          type: integer
                        verified:
                          description: Distinct acknowledged records that the audit found intact.
                          format: int64
                          minimum: 0.0
                          type: integer
                      type: object
                    report:
                      description: The ConfigMap with its report.
                      type: string
                    throughput:
                      description: As in the status.
                      properties:
                        bytesPerSecond:
                          description: Bytes of their values a second, before compression.
                          format: int64
                          minimum: 0.0
                          type: integer
                        consumedRecordsPerSecond:
                          description: The run's own records that the live read received a second, in all its groups.
                          format: int64
                          minimum: 0.0
                          type: integer
                        generatorLimited:
                          description: True when the runner, and not Kafka, set the pace.
                          type: boolean
                        recordsPerSecond:
                          description: Acknowledged records a second.
                          format: int64
                          minimum: 0.0
                          type: integer
                        unsentRecords:
                          description: >-
                            Records that were due but not sent when the load ended. Their wait until then
                            is in the latencies.
                          format: int64
                          minimum: 0.0
                          type: integer
                      type: object
                    verdict:
                      description: Its verdict.
                      enum:
                      - Passed
                      - Failed
                      - Inconclusive
                      type: string
                    workload:
                      description: As in `run`.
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
                  What a Stress test found. The run's throughput and latency are those of that
                  trial.
                properties:
                  atLeast:
                    description: >-
                      True when something other than the cluster ended the search, so the cluster may
                      take more.
                    type: boolean
                  bytesPerSecond:
                    description: The same, in bytes of values.
                    format: int64
                    minimum: 0.0
                    type: integer
                  limitedBy:
                    description: What ended the search.
                    type: string
                  recordsPerSecond:
                    description: The highest rate that held.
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
                  Times, counted from when each record was due to be sent. While the load runs,
                  those of the last 5 to 10 seconds, with the records that are still waiting.
                properties:
                  ack:
                    description: Until the acknowledgement, or until the send failed.
                    properties:
                      maxMs:
                        description: The slowest record.
                        format: double
                        type: number
                      p50Ms:
                        description: The median, in milliseconds.
                        format: double
                        type: number
                      p95Ms:
                        description: The 95th percentile.
                        format: double
                        type: number
                      p999Ms:
                        description: The 99.9th percentile.
                        format: double
                        type: number
                      p99Ms:
                        description: The 99th percentile.
                        format: double
                        type: number
                    type: object
                  endToEnd:
                    description: Until the live read received the record.
                    properties:
                      maxMs:
                        description: The slowest record.
                        format: double
                        type: number
                      p50Ms:
                        description: The median, in milliseconds.
                        format: double
                        type: number
                      p95Ms:
                        description: The 95th percentile.
                        format: double
                        type: number
                      p999Ms:
                        description: The 99.9th percentile.
                        format: double
                        type: number
                      p99Ms:
                        description: The 99th percentile.
                        format: double
                        type: number
                    type: object
                  longestStallMs:
                    description: >-
                      The longest time that any partition, with records due, acknowledged or
                      delivered nothing.
                    format: double
                    type: number
                type: object
              leftovers:
                description: Topics and groups of this test's that are still in Kafka.
                items:
                  properties:
                    bootstrapServers:
                      description: Its cluster.
                      type: string
                    evidence:
                      description: True for the topic that the latest Failed run kept on purpose.
                      type: boolean
                    kind:
                      description: "`Topic` or `Group`."
                      enum:
                      - Topic
                      - Group
                      type: string
                    name:
                      description: >-
                        Its name, which ends in the time (UTC) after which any run on that cluster
                        removes it.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              message:
                description: The same, for people.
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
                    description: Operations carried out. One that deletes all sends many records.
                    format: int64
                    minimum: 0.0
                    type: integer
                  verifications:
                    description: Comparisons of the whole topic with the model.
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
                description: Each partition's share. The status holds 64, those with violations first.
                items:
                  properties:
                    acked:
                      description: Records acknowledged.
                      format: int64
                      minimum: 0.0
                      type: integer
                    end:
                      description: The log's end at the audit, before any marker.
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
                      description: The log's end before the first send.
                      format: int64
                      type: integer
                    verified:
                      description: Of those, found intact.
                      format: int64
                      minimum: 0.0
                      type: integer
                  type: object
                type: array
              offsetsOmitted:
                description: Partitions that are only in the report.
                format: int64
                minimum: 0.0
                type: integer
              phase:
                description: "`Pending`, `Running` or `Finished`, of the latest run."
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
                    description: In transactions that were aborted, on purpose or not. These must never be read.
                    format: int64
                    minimum: 0.0
                    type: integer
                  acked:
                    description: Acknowledged by Kafka and, in a transaction, committed.
                    format: int64
                    minimum: 0.0
                    type: integer
                  corrupted:
                    description: Found damaged. These are not also lost.
                    format: int64
                    minimum: 0.0
                    type: integer
                  duplicated:
                    description: Extra copies in the log.
                    format: int64
                    minimum: 0.0
                    type: integer
                  expired:
                    description: Removed by retention before the audit read them.
                    format: int64
                    minimum: 0.0
                    type: integer
                  foreign:
                    description: Other writers' records, which arrived during the run and were skipped.
                    format: int64
                    minimum: 0.0
                    type: integer
                  lost:
                    description: >-
                      Acknowledged, and proved missing. Records that an unfinished audit did not
                      reach are neither verified nor lost.
                    format: int64
                    minimum: 0.0
                    type: integer
                  reordered:
                    description: Found after a record that was sent later.
                    format: int64
                    minimum: 0.0
                    type: integer
                  sent:
                    description: Handed to the client.
                    format: int64
                    minimum: 0.0
                    type: integer
                  superseded:
                    description: "In a Model test: deletes, and values that compaction removed after a newer write."
                    format: int64
                    minimum: 0.0
                    type: integer
                  unknown:
                    description: Sent, and ended without an acknowledgement. These may or may not be in the log.
                    format: int64
                    minimum: 0.0
                    type: integer
                  verified:
                    description: Distinct acknowledged records that the audit found intact.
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
                      0 if it did not finish.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              run:
                description: The latest run.
                properties:
                  admittedAt:
                    description: When it left the queue.
                    format: date-time
                    type: string
                  awaitsKafkaSince:
                    description: Since when it has waited for those resources.
                    format: date-time
                    type: string
                  bootstrapServers:
                    description: The brokers that it starts from.
                    type: string
                  campaign:
                    description: Where its disruptions stand.
                    properties:
                      calmSince:
                        description: Since when the load has run undisturbed.
                        format: date-time
                        type: string
                      cluster:
                        description: Which of the install's `disruptions` it breaks.
                        type: string
                      ending:
                        description: "Why there will be no more strikes: `Verified` if all are done."
                        properties:
                          message:
                            description: The same, for people.
                            type: string
                          reason:
                            description: One of the reasons.
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      obstructedSince:
                        description: Since when the Lease could not be read or written.
                        format: date-time
                        type: string
                      released:
                        description: True once any freeze is undone, and the probe and the Lease are given up.
                        type: boolean
                      strikes:
                        description: Those so far.
                        items:
                          description: One blow to one broker or zone.
                          properties:
                            action:
                              description: That step's action.
                              enum:
                              - Crash
                              - Freeze
                              - Evict
                              - Roll
                              - CrashZone
                              type: string
                            after:
                              description: Latency after that.
                              properties:
                                ack:
                                  description: Until the acknowledgement, or until the send failed.
                                  properties:
                                    maxMs:
                                      description: The slowest record.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile.
                                      format: double
                                      type: number
                                  type: object
                                endToEnd:
                                  description: Until the live read received the record.
                                  properties:
                                    maxMs:
                                      description: The slowest record.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile.
                                      format: double
                                      type: number
                                  type: object
                                longestStallMs:
                                  description: >-
                                    The longest time that any partition, with records due, acknowledged or
                                    delivered nothing.
                                  format: double
                                  type: number
                              type: object
                            aimedAt:
                              description: When the guard allowed it. This is recorded before anything is touched.
                              format: date-time
                              type: string
                            atSeconds:
                              description: When the runner was told of it, in seconds from the load's start.
                              format: double
                              type: number
                            before:
                              description: Latency before it.
                              properties:
                                ack:
                                  description: Until the acknowledgement, or until the send failed.
                                  properties:
                                    maxMs:
                                      description: The slowest record.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile.
                                      format: double
                                      type: number
                                  type: object
                                endToEnd:
                                  description: Until the live read received the record.
                                  properties:
                                    maxMs:
                                      description: The slowest record.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile.
                                      format: double
                                      type: number
                                  type: object
                                longestStallMs:
                                  description: >-
                                    The longest time that any partition, with records due, acknowledged or
                                    delivered nothing.
                                  format: double
                                  type: number
                              type: object
                            consumeStallMs:
                              description: The longest that any partition delivered nothing.
                              format: double
                              type: number
                            during:
                              description: Latency until the recovery.
                              properties:
                                ack:
                                  description: Until the acknowledgement, or until the send failed.
                                  properties:
                                    maxMs:
                                      description: The slowest record.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile.
                                      format: double
                                      type: number
                                  type: object
                                endToEnd:
                                  description: Until the live read received the record.
                                  properties:
                                    maxMs:
                                      description: The slowest record.
                                      format: double
                                      type: number
                                    p50Ms:
                                      description: The median, in milliseconds.
                                      format: double
                                      type: number
                                    p95Ms:
                                      description: The 95th percentile.
                                      format: double
                                      type: number
                                    p999Ms:
                                      description: The 99.9th percentile.
                                      format: double
                                      type: number
                                    p99Ms:
                                      description: The 99th percentile.
                                      format: double
                                      type: number
                                  type: object
                                longestStallMs:
                                  description: >-
                                    The longest time that any partition, with records due, acknowledged or
                                    delivered nothing.
                                  format: double
                                  type: number
                              type: object
                            isrRecoveryMs:
                              description: >-
                                From when a victim last answered, or left an in-sync set, until it was back in
                                all of them.
                              format: int64
                              minimum: 0.0
                              type: integer
                            peakLag:
                              description: The most records that were acknowledged and not yet read.
                              format: int64
                              minimum: 0.0
                              type: integer
                            produceStallMs:
                              description: The longest that any partition acknowledged nothing.
                              format: double
                              type: number
                            proof:
                              description: How it is known to have taken effect.
                              type: string
                            recoveredAt:
                              description: When the cluster was seen healthy again.
                              format: date-time
                              type: string
                            rpoMs:
                              description: "The age of the oldest lost record: how much of one partition's load is gone, as time. 0 if none is."
                              format: double
                              type: number
                            seconds:
                              description: From then until it was told of the recovery.
                              format: double
                              type: number
                            step:
                              description: Its step's index in `spec.disruptions`.
                              format: int64
                              minimum: 0.0
                              type: integer
                            struckAt:
                              description: When it was carried out.
                              format: date-time
                              type: string
                            victims:
                              description: What it hit, or in a dry run would hit.
                              items:
                                properties:
                                  broker:
                                    description: The broker's id.
                                    format: int32
                                    type: integer
                                  container:
                                    description: Its container's id, for the same reason.
                                    type: string
                                  outMs:
                                    description: How long it had been out of in-sync sets in this run before.
                                    format: int64
                                    minimum: 0.0
                                    type: integer
                                  pod:
                                    description: Its pod.
                                    type: string
                                  uid:
                                    description: That pod's uid, so that its successor is never hit.
                                    type: string
                                type: object
                              type: array
                          type: object
                        type: array
                    type: object
                  cleanupDone:
                    description: True when no more will be done about `leftovers` for this run.
                    type: boolean
                  connections:
                    additionalProperties:
                      type: string
                    description: >-
                      For `cluster` and `readFrom`, what Strimzi's resources came to, as JSON. It
                      holds no credential.
                    type: object
                  createdAt:
                    description: When the operator took it up.
                    format: date-time
                    type: string
                  finishedAt:
                    description: When it ended.
                    format: date-time
                    type: string
                  group:
                    description: The group of its live read. Several workers read by assignment, and have none.
                    type: string
                  heardAt:
                    description: When the operator last had news from the runner.
                    format: date-time
                    type: string
                  id:
                    description: Unique to the run, and stamped on each of its records.
                    type: string
                  input:
                    description: The input topic of an exactly-once test, and the group of its processor.
                    type: string
                  job:
                    description: The Job, which is removed once its report is stored.
                    type: string
                  jobUid:
                    description: >-
                      Set once the Job exists, so that a deleted Job is never taken for one not yet
                      made.
                    type: string
                  kafkaVersion:
                    description: The version that Strimzi gave for its Kafka.
                    type: string
                  message:
                    description: The same, for people.
                    type: string
                  moreGroups:
                    description: Its further groups.
                    items:
                      type: string
                    type: array
                  number:
                    description: Counts this test's runs from 1.
                    format: int64
                    minimum: 0.0
                    type: integer
                  pod:
                    description: The runner's pod, if it has only one.
                    type: string
                  reason:
                    description: What such a run is doing or waiting for.
                    type: string
                  report:
                    description: The ConfigMap with the run's events and its whole report.
                    type: string
                  scheduled:
                    description: >-
                      True if the schedule started it. Until it ends, the verdict, figures and
                      conditions stay the last run's.
                    type: boolean
                  seat:
                    description: Absent for a run that is too small to wait for others.
                    properties:
                      cluster:
                        description: "Names for the cluster: its addresses, and its id if an earlier run learned that. Runs that share one queue together."
                        items:
                          type: string
                        type: array
                      exclusive:
                        description: True for a run that needs the cluster to itself.
                        type: boolean
                    type: object
                  settled:
                    description: True when its Jobs and pods are gone too.
                    type: boolean
                  specHash:
                    description: Identifies the spec that it runs.
                    type: string
                  startedAt:
                    description: When the runner started.
                    format: date-time
                    type: string
                  superseded:
                    description: True when the test has changed since, so that this run no longer speaks for it.
                    type: boolean
                  timeoutSeconds:
                    description: How long it may take.
                    format: int64
                    minimum: 0.0
                    type: integer
                  topic:
                    description: The topic that it writes to.
                    type: string
                  workers:
                    description: How many workers it has, if more than one.
                    format: int64
                    minimum: 0.0
                    type: integer
                  workload:
                    description: >-
                      Identifies its load and the way that it is measured. Only runs that share this
                      are compared.
                    type: string
                type: object
              spike:
                description: What a Spike test found.
                properties:
                  peakBacklog:
                    description: The most records that were sent and not yet read.
                    format: int64
                    minimum: 0.0
                    type: integer
                  recoverySeconds:
                    description: >-
                      From the burst's end until latency and backlog were back at the baseline's.
                      Absent if they never were.
                    format: double
                    type: number
                type: object
              stages:
                description: Each stage or trial, if there are several. The status holds 64.
                items:
                  properties:
                    acked:
                      description: Of the records that were due in it, those acknowledged.
                      format: int64
                      minimum: 0.0
                      type: integer
                    atSeconds:
                      description: When it began, in seconds from the first stage's start.
                      format: double
                      type: number
                    distress:
                      description: Why a trial of Stress or Capacity did not hold its rate.
                      type: string
                    latency:
                      description: As in the status.
                      properties:
                        ack:
                          description: Until the acknowledgement, or until the send failed.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        endToEnd:
                          description: Until the live read received the record.
                          properties:
                            maxMs:
                              description: The slowest record.
                              format: double
                              type: number
                            p50Ms:
                              description: The median, in milliseconds.
                              format: double
                              type: number
                            p95Ms:
                              description: The 95th percentile.
                              format: double
                              type: number
                            p999Ms:
                              description: The 99.9th percentile.
                              format: double
                              type: number
                            p99Ms:
                              description: The 99th percentile.
                              format: double
                              type: number
                          type: object
                        longestStallMs:
                          description: >-
                            The longest time that any partition, with records due, acknowledged or
                            delivered nothing.
                          format: double
                          type: number
                      type: object
                    name:
                      description: The stage's name, or the trial's.
                      type: string
                    rate:
                      description: The records a second that it asked for, on average.
                      format: double
                      type: number
                    seconds:
                      description: How long it took, until its last acknowledgement.
                      format: double
                      type: number
                    throughput:
                      description: As in the status.
                      properties:
                        bytesPerSecond:
                          description: Bytes of their values a second, before compression.
                          format: int64
                          minimum: 0.0
                          type: integer
                        consumedRecordsPerSecond:
                          description: The run's own records that the live read received a second, in all its groups.
                          format: int64
                          minimum: 0.0
                          type: integer
                        generatorLimited:
                          description: True when the runner, and not Kafka, set the pace.
                          type: boolean
                        recordsPerSecond:
                          description: Acknowledged records a second.
                          format: int64
                          minimum: 0.0
                          type: integer
                        unsentRecords:
                          description: >-
                            Records that were due but not sent when the load ended. Their wait until then
                            is in the latencies.
                          format: int64
                          minimum: 0.0
                          type: integer
                      type: object
                    warmUp:
                      description: True if it is left out of the run's figures.
                      type: boolean
                  type: object
                type: array
              throughput:
                description: The speed reached. While the load runs, that of the last 5 to 10 seconds.
                properties:
                  bytesPerSecond:
                    description: Bytes of their values a second, before compression.
                    format: int64
                    minimum: 0.0
                    type: integer
                  consumedRecordsPerSecond:
                    description: The run's own records that the live read received a second, in all its groups.
                    format: int64
                    minimum: 0.0
                    type: integer
                  generatorLimited:
                    description: True when the runner, and not Kafka, set the pace.
                    type: boolean
                  recordsPerSecond:
                    description: Acknowledged records a second.
                    format: int64
                    minimum: 0.0
                    type: integer
                  unsentRecords:
                    description: >-
                      Records that were due but not sent when the load ended. Their wait until then
                      is in the latencies.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              transactions:
                description: How its transactions ended.
                properties:
                  aborted:
                    description: On purpose, by a fault, or after an error.
                    format: int64
                    minimum: 0.0
                    type: integer
                  committed:
                    description: Kafka confirmed the commit.
                    format: int64
                    minimum: 0.0
                    type: integer
                  unknown:
                    description: >-
                      The commit was asked for and never confirmed. Each must be in the log whole or
                      not at all.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              tune:
                description: >-
                  What a Tune test found. The run's throughput and latency are those of the best
                  combination.
                properties:
                  goal:
                    description: What they are ranked by.
                    enum:
                    - Throughput
                    - AckLatency
                    - EndToEndLatency
                    type: string
                  ranking:
                    description: The combinations, best first.
                    items:
                      properties:
                        generatorLimited:
                          description: True when the runner, and not Kafka, set its pace.
                          type: boolean
                        high:
                          description: Its highest.
                          format: double
                          type: number
                        low:
                          description: Its lowest.
                          format: double
                          type: number
                        missed:
                          description: A threshold that it missed, which ranks it after all that met them.
                          type: string
                        rank:
                          description: From 1. Combinations that tie share a rank.
                          format: int64
                          minimum: 0.0
                          type: integer
                        score:
                          description: The median of its repeats, in records a second or milliseconds.
                          format: double
                          type: number
                        settings:
                          description: Such as `linger.ms=20 compression.type=lz4`.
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
                  What went wrong, gravest first, also where a limit allowed it. The status holds
                  20.
                items:
                  properties:
                    ackedAt:
                      description: About when it did, by the runner's clock.
                      format: date-time
                      type: string
                    actual:
                      description: What did.
                      type: string
                    broker:
                      description: >-
                        The broker at fault, where that is known. With `ackedAt`, the one that
                        acknowledged the first of these records.
                      format: int32
                      type: integer
                    count:
                      description: How many records.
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
                      description: The key, in a Model test.
                      type: string
                    offsets:
                      description: >-
                        The first few ranges of offsets, such as `88100-89303`. Bounds start with
                        `within`.
                      type: string
                    partition:
                      description: Where, if it concerns one partition.
                      format: int32
                      type: integer
                    strike:
                      description: The number of the strike that passed a disruption's threshold.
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
                description: Violations that are only in the report.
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
