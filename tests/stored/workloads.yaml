# Specs, and the workload key that release 260b633 gives each. A key that changes resets its test's regression baseline.
- key: '98e533c544311477'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}}
- key: '2b014d9d6fd13de7'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Load}
- key: '44ff4a0860806c31'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: RoundTrip}
- key: 'e55826744580e655'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Spike}
- key: 'dcb95a3deed74973'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Volume}
- key: 'a7b259525cf34065'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Endurance}
- key: 'f70a9f94894f441c'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Stress}
- key: 'b214df3b8bbdf371'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Tune}
- key: '77c56a2e7c4f982a'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Model}
- key: '94428ce26bb7ae3f'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Load, load: {rate: unlimited, duration: 10s}}
- key: 'ea4462d9ff21856d'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, load: {records: 7, rate: 3, recordSize: 100}}
- key: '0d224dfef8f1c8b2'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, load: {duration: 2d 3h, rate: 1000, maxBytes: 1Gi}}
- key: 'bf44a097b3c1bba3'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, load: {duration: 50h, rate: 10, workers: 2, recordSize: 100, maxRecordSize: 2Ki, compressibility: 0.25, keys: {count: 9, distribution: Skewed}, headers: {a: b, c: ''}}}
- key: '2aef764cf620648a'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Load, load: {stages: [{duration: 1500ms, rate: 10, warmUp: true}, {name: ramp, duration: 90s, rate: 10, rampTo: 99, pauseConsumers: true}, {duration: 1m, rate: 5}]}}
- key: '080c84b85aa0ec43'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Capacity, load: {maxRate: 500000}, thresholds: {maxAckLatency: {p50: 500us, p95: 2ms, p99: 3ms, p999: 4ms, max: 1s}, maxStall: 2s}}
- key: '874e400403e998ff'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Tune, tune: {producer: {linger.ms: [1, 2]}, consumer: {fetch.min.bytes: [1, 1000]}, repeats: 2}}
- key: '3eaf30f3f8e9588d'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, type: Model, model: {keys: 50, writers: 2, verifyEvery: 100, weights: {putNew: 1, overwrite: 2, deleteExisting: 3, deleteMissing: 4, deleteAll: 5}}}
- key: 'cc34f75a93fc8796'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, producer: {transactions: {records: 50, abortPercent: 10, exactlyOnce: true}}}
- key: '2bfbccef44a67ab4'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, producer: {count: 2, config: {acks: 1, compression.type: lz4}}, consumer: {groups: 2, count: 3}, topic: {partitions: 4, replicationFactor: 2, config: {min.insync.replicas: 2}}}
- key: '0283417a749dec12'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, client: Native}
- key: '7637c4c5f12d0e23'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, faults: {seed: 7, rates: {CommitUnknown: 0.05}, once: [{fault: ReadError, operation: read, occurrence: 3}]}}
- key: 'b776fbc1f591f7fb'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, faults: {sweep: true}}
- key: '171c72dc7b5f28ad'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, topic: {name: orders}, consumer: {group: mine}}
- key: 'cea908e63c634216'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, topic: {name: orders}, readFrom: {cluster: {bootstrapServers: 'other:9092'}, topic: a.orders, patience: 90s}}
- key: '5cce4420773ddde0'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, pod: {resources: {limits: {cpu: 2, memory: 1Gi}}}}
- key: 'd3d017ac5a8d5c07'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, disruptions: [{action: Crash, target: {leaderOf: 0}, after: 5s, repeat: 2, thresholds: {maxProduceStall: 1s, maxConsumeStall: 2s, maxRpo: 3s, maxIsrRecovery: 4s, maxLag: 5, maxLatencyDuring: {p99: 6s}, maxLatencyAfter: {p50: 7s}}}, {action: Roll}], disruptionOptions: {cluster: main, dryRun: true, patience: 5m}}
- key: '2cca36927ba9fc90'
  spec: {cluster: {bootstrapServers: 'kafka:9092'}, disruptions: [{action: Freeze, target: {broker: 1}, duration: 3s}, {action: Evict, target: {coordinator: Group}}, {action: Crash, target: {random: 1}}, {action: CrashZone, target: {zone: a}}]}
- key: '661cf44a71c16eb5'
  spec: {cluster: {strimzi: {kafka: main, listener: tls, user: tester}}}
- key: '1534f5f755ef7afb'
  spec: {cluster: {bootstrapServers: 'kafka:9093', prefix: team-, tls: {}, sasl: {mechanism: SCRAM-SHA-512, username: me, password: {secret: kafkatest, key: password}}}}
