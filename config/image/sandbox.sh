#!/usr/bin/env bash
# Gathers what the sandbox's image adds to the plain one: this machine's Java, and the jars of each version of Kafka.
set -euo pipefail
(($# > 2)) || { echo 'usage: sandbox.sh BINARY DIR VERSION...' >&2 && exit 2; }
binary=$1 root=$2
cache=${XDG_CACHE_HOME:-$HOME/.cache}/kafkatest
java=${JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v java)")")")}
# The image's user owns nothing in it.
umask 022

mkdir -p "$root/opt/java" "$root/opt/kafkatest"
for version in "${@:3}"; do
  # This fetches the jars, and shows that they start.
  [[ -d $cache/kafka-$version ]] || "$binary" check --sandbox="$version"
  cp -RL --no-preserve=mode "$cache/kafka-$version" "$root/opt/kafkatest"
done

# Debian links some of these files to /etc, and others to packages that may be absent.
(cd "$java" && find -L bin/java conf legal lib release -type f ! -name src.zip -exec cp -L --parents -t "$root/opt/java" {} +)
# Kafka's compression libraries, which are inside its jars, still name the three that glibc has merged into libc.
libc=$(ldd "$java/bin/java" | awk '$1 == "libc.so.6" {print $3}')
for stub in "${libc%/*}"/lib{dl.so.2,pthread.so.0,rt.so.1}; do install -D -m 755 "$stub" "$root$stub"; done
"$(dirname "$0")/libraries.sh" "$root" "$java/lib/libjli.so" "$java/lib/server/libjvm.so"
