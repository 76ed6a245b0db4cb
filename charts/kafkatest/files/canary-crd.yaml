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
