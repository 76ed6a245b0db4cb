# Three brokers that are also the controllers, each in a zone of its own. They borrow the node's Java.
# kafka-0 is its container's first process, as in a plain StatefulSet. The others have an init, as Strimzi's do.
# kafka-2's process has the name that it has in apache/kafka-native.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: NAMESPACE}
  - apiVersion: v1
    kind: Service
    metadata: {name: kafka, namespace: NAMESPACE}
    spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: kafkatest-broker}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: bystander, namespace: NAMESPACE, labels: {team: kafkatest}}
    spec:
      containers: [{name: pause, image: localhost/pause:1}]
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: kafka, namespace: NAMESPACE}
    spec:
      serviceName: kafka
      replicas: 3
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: kafkatest-broker}}
      template:
        metadata: {labels: {app: kafkatest-broker, team: kafkatest}}
        spec:
          containers:
            - name: kafka
              image: localhost/pause:1
              env:
                - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
                - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
                - {name: SEPARATE_CONTROLLER, value: ""}
                - {name: BROKER, value: NAMESPACE/$(POD)}
              command:
                - /bin/sh
                - -ec
                - |
                  domain=kafka.NAMESPACE.svc.cluster.local
                  echo "
                  node.id=${POD##*-}
                  broker.rack=zone-${POD##*-}
                  process.roles=broker,controller
                  controller.quorum.voters=0@kafka-0.$domain:9093,1@kafka-1.$domain:9093,2@kafka-2.$domain:9093
                  controller.listener.names=CONTROLLER
                  listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,BY_IP:PLAINTEXT
                  listeners=PLAINTEXT://:9092,CONTROLLER://:9093,BY_IP://:9094
                  advertised.listeners=PLAINTEXT://$POD.$domain:9092,CONTROLLER://$POD.$domain:9093,BY_IP://$IP:9094
                  log.dirs=/data
                  auto.create.topics.enable=false
                  min.insync.replicas=2
                  offsets.topic.num.partitions=3
                  transaction.state.log.num.partitions=3
                  group.initial.rebalance.delay.ms=0
                  broker.heartbeat.interval.ms=500
                  broker.session.timeout.ms=5000
                  # Followers lag by up to 300 ms, so that a crash loses what only the leader has.
                  replica.fetch.min.bytes=100000000
                  replica.fetch.wait.max.ms=300
                  " >/data/server.properties
                  # Later lines win.
                  if [ "$SEPARATE_CONTROLLER" ]; then
                    echo "controller.quorum.voters=3@$SEPARATE_CONTROLLER.$domain:9092"
                    if [ "$POD" = "$SEPARATE_CONTROLLER" ]; then
                      echo "process.roles=controller
                      listeners=CONTROLLER://:9092
                      advertised.listeners=CONTROLLER://$POD.$domain:9092"
                    else
                      echo "process.roles=broker
                      listeners=PLAINTEXT://:9092,BY_IP://:9094
                      advertised.listeners=PLAINTEXT://$POD.$domain:9092,BY_IP://$IP:9094"
                    fi
                  fi >>/data/server.properties
                  set -- JAVA -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \
                    -Dsun.net.inetaddr.ttl=1 -Dsun.net.inetaddr.negative.ttl=0 -cp '/kafka/*'
                  [ -f /data/meta.properties ] || "$@" kafka.tools.StorageTool format -t a2Fma2EtaW4tM3BvZHMtMQ -c /data/server.properties
                  [ "$POD" != kafka-2 ] || { ln -sf "$1" /data/kafka.Kafka && shift && set -- /data/kafka.Kafka "$@"; }
                  [ "$POD" = kafka-0 ] || set -- /pause -- "$@"
                  exec "$@" kafka.Kafka /data/server.properties
              # Without a request, anything else on the machine would starve them.
              resources: {requests: {cpu: 200m}}
              readinessProbe: {tcpSocket: {port: 9092}, periodSeconds: 1}
              volumeMounts:
                - {name: data, mountPath: /data, subPathExpr: $(POD)}
                - {name: jars, mountPath: /kafka, readOnly: true}
                - {name: node, mountPath: /usr, subPath: usr, readOnly: true}
                - {name: node, mountPath: /bin, subPath: usr/bin, readOnly: true}
                - {name: node, mountPath: /lib, subPath: usr/lib, readOnly: true}
                - {name: node, mountPath: /lib64, subPath: usr/lib64, readOnly: true}
                - {name: settings, mountPath: SETTINGS, readOnly: true}
          volumes:
            # /run is the node's own memory: the data outlives a pod, and goes with the lab.
            - {name: data, hostPath: {path: /run/NAMESPACE, type: DirectoryOrCreate}}
            - {name: jars, hostPath: {path: JARS}}
            - {name: node, hostPath: {path: /}}
            - {name: settings, hostPath: {path: SETTINGS}}
