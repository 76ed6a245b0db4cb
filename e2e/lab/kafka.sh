#!/usr/bin/env bash
# Apache Kafka as processes: a controller (id 0) and N brokers. Broker i listens on KAFKA_PORT + i.
# With Kafka 2, id 0 is ZooKeeper.
#
#   kafka.sh up [N]             start an empty cluster, in place of any earlier one on that port
#   kafka.sh down               kill it and remove its data
#   kafka.sh running            succeed if all of its processes are alive
#   kafka.sh signal SIG ID...   send a signal, such as STOP, CONT or KILL
#   kafka.sh start ID           start a process again, on its old data
#   kafka.sh tool CLASS ARG...  run one of Kafka's own tools
#   kafka.sh dir                print the folder with its logs, and its data in data-ID
#   kafka.sh jars               print the folder that holds Kafka's jars
#
# docs/lab.md lists the KAFKA_* settings.
source "$(dirname "$0")/common.sh"

HOST=${KAFKA_HOST:-127.0.0.1}
PORT=${KAFKA_PORT:-19090}
DIR=$STATE/kafka-${KAFKA_NAME:-$PORT}
CLUSTER_ID=a2Fma2EtbGFiLWNsdXN0ZQ
# Short-lived JVMs on few cores spend more on compiling and verifying than they get back. A sandbox has the same options.
FAST_START='-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:TieredStopAtLevel=1'
FAST_START+=' -XX:CompileThresholdScaling=3 -XX:+UseSerialGC -XX:MetaspaceSize=128m'
read -ra JVM <<<"${KAFKA_JAVA_OPTS-$FAST_START} -XX:-UsePerfData"
TOOL=(java "${JVM[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=error -cp "$JARS/*")

uses_zookeeper() { [[ $KAFKA_VERSION == 2.* ]]; }
is_zookeeper() { uses_zookeeper && (($1 == 0)); }

configure_zookeeper() {
  cat <<END
dataDir=$DIR/data-0
clientPortAddress=127.0.0.1
clientPort=$PORT
admin.enableServer=false
END
}

# How a node finds the cluster's metadata.
configure_metadata() {
  if uses_zookeeper; then
    echo "broker.id=$1"
    echo "zookeeper.connect=127.0.0.1:$PORT"
  else
    echo "node.id=$1"
    echo "controller.quorum.voters=0@127.0.0.1:$PORT"
    echo controller.listener.names=CONTROLLER
    echo listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
    if (($1 == 0)); then echo process.roles=controller; else echo process.roles=broker; fi
  fi
}

configure() {
  local id=$1 copies=$(($2 < 3 ? $2 : 3))
  if is_zookeeper "$id"; then configure_zookeeper && return; fi
  configure_metadata "$id"
  cat <<END
log.dirs=$DIR/data-$id
auto.create.topics.enable=false
default.replication.factor=$copies
offsets.topic.replication.factor=$copies
offsets.topic.num.partitions=3
transaction.state.log.replication.factor=$copies
transaction.state.log.min.isr=$(((copies + 1) / 2))
transaction.state.log.num.partitions=3
# Several of these clusters share a few cores.
num.network.threads=2
num.io.threads=2
background.threads=2
# Short timers, so that a test waits seconds for what takes minutes in production.
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.cleaner.backoff.ms=500
log.initial.task.delay.ms=1000
log.retention.check.interval.ms=1000
log.segment.delete.delay.ms=1000
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
END
  if ((id == 0)); then
    echo "listeners=CONTROLLER://127.0.0.1:$PORT"
    grep -E '^(authorizer\.|super\.users)' "${KAFKA_EXTRA:-/dev/null}" || true
  else
    echo "listeners=PLAINTEXT://$HOST:$((PORT + id))"
    echo "advertised.listeners=PLAINTEXT://$HOST:$((${KAFKA_ADVERTISE_PORT:-$PORT} + id))"
    # Later lines win, so this file can replace any of the above.
    cat "${KAFKA_EXTRA:-/dev/null}"
  fi
}

launch() {
  local class=kafka.Kafka
  if is_zookeeper "$1"; then class=org.apache.zookeeper.server.ZooKeeperServerMain; fi
  spawn "$DIR/$1" java -Xmx1g "${JVM[@]}" -cp "$JARS/*" $class "$DIR/$1.properties"
}

# The messages of a KRaft node, of a broker that uses ZooKeeper, and of ZooKeeper.
serving() { grep -qE 'Kafka Server started|KafkaServer id=[0-9]+\] started|ContainerManager - Using' "$DIR/$1.log"; }
settled() { serving "$1" || gone "$DIR/$1"; }

await() {
  within 180 settled "$1" || true
  serving "$1" || die "Kafka node $1 did not start: $(tail -n 30 "$DIR/$1.log")"
}

# A broker needs only meta.properties, which saves a JVM for each.
format_storage() {
  local id
  "${TOOL[@]}" kafka.tools.StorageTool format -t $CLUSTER_ID -c "$DIR/0.properties" >/dev/null
  for id in $(seq 1 "$1"); do
    mkdir "$DIR/data-$id"
    printf 'version=1\ncluster.id=%s\nnode.id=%s\n' $CLUSTER_ID "$id" >"$DIR/data-$id/meta.properties"
  done
}

up() {
  local brokers=$1 id
  "$LAB/install.sh" kafka
  down
  trap down EXIT
  mkdir -p "$DIR"
  for id in $(seq 0 "$brokers"); do configure "$id" "$brokers" >"$DIR/$id.properties"; done
  uses_zookeeper || format_storage "$brokers"
  launch 0
  # A broker exits if ZooKeeper does not answer in time.
  if uses_zookeeper; then await 0; fi
  for id in $(seq 1 "$brokers"); do launch "$id"; done
  for id in $(seq 0 "$brokers"); do await "$id"; done
  trap - EXIT
}

down() {
  for file in "$DIR"/*.pid; do stop "${file%.pid}"; done
  rm -rf "$DIR"
}

signal() {
  local id pids=()
  for id in "${@:2}"; do pids+=("$(pid_of "$DIR/$id")") || die "Kafka node $id is not running"; done
  kill -s "$1" "${pids[@]}"
}

case ${1:-}:$# in
up:[12]) up "${2:-3}" ;;
down:1) down ;;
running:1) for file in "$DIR"/*.properties; do alive "${file%.properties}"; done ;;
signal:[12]) usage ;;
signal:*) signal "${@:2}" ;;
start:2)
  within 60 gone "$DIR/$2" || die "Kafka node $2 is still running"
  launch "$2"
  await "$2"
  ;;
tool:*) "$LAB/install.sh" kafka && exec "${TOOL[@]}" "${@:2}" ;;
dir:1) echo "$DIR" ;;
jars:1) "$LAB/install.sh" kafka && echo "$JARS" ;;
*) usage ;;
esac
