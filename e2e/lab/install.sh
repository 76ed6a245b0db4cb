#!/usr/bin/env bash
# Installs what the named parts lack. It says what that is, and checks that it can, before it changes anything.
#
#   install.sh kafka|kubernetes|helm|shellcheck|cargo-deny|lua|promtool|go...
source "$(dirname "$0")/common.sh"

debs=''   # missing Debian packages
condas=() # missing conda-forge environments, each as its folder and then its packages, separated by tabs
jars=''

# deb PACKAGE PROGRAM: a program from any source will do, such as the containerd that comes with Docker.
deb() { has "$2" || debs+=" $1"; }

conda() { [[ -f $1/.complete ]] || condas+=("$(IFS=$'\t' && echo "$*")"); }

plan() {
  case $1 in
  kafka)
    deb procps ps
    deb default-jre-headless java
    [[ -d $JARS ]] || { jars=missing && deb maven mvn; }
    ;;
  kubernetes)
    for name in buildah catatonit conntrack containerd iptables openssl runc; do deb $name $name; done
    deb containernetworking-plugins /usr/lib/cni/bridge
    deb etcd-server etcd
    deb iproute2 ip
    deb nftables nft
    [[ -f /etc/ssl/certs/ca-certificates.crt ]] || debs+=' ca-certificates'
    conda "$KUBE_HOME" kubernetes-{server,client,node}="$KUBE_VERSION" coredns
    ;;
  helm) conda "$HELM_HOME" kubernetes-helm="$HELM_VERSION" ;;
  shellcheck) conda "$SHELLCHECK_HOME" shellcheck="$SHELLCHECK_VERSION" ;;
  cargo-deny) conda "$CARGO_DENY_HOME" cargo-deny="$CARGO_DENY_VERSION" ;;
  # Argo CD's Lua is 5.1.
  lua) conda "$LUA_HOME" lua=5.1 ;;
  go) deb golang-go go ;;
  promtool) deb prometheus promtool ;;
  *) usage ;;
  esac
}

announce() {
  if [[ $debs ]]; then
    { has apt-get && ((EUID == 0)); } ||
      die "missing:$debs. Install them, or run as root on a system with apt. See docs/lab.md."
    say "will install with apt:$debs"
  fi
  for env in ${condas[@]+"${condas[@]}"}; do
    IFS=$'\t' read -r folder packages <<<"$env"
    has micromamba ||
      die "micromamba is needed to fetch ${packages//$'\t'/ } from conda-forge. Put it on PATH. See docs/lab.md."
    say "will fetch from conda-forge into $folder: ${packages//$'\t'/ }"
  done
  [[ -z $jars ]] || say "will fetch with Maven into $JARS: Apache Kafka $KAFKA_VERSION"
}

install_debs() {
  apt-get update -qq
  # shellcheck disable=SC2086 # one word for each package
  DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-remove --no-install-recommends $debs >/dev/null
}

install_conda() {
  rm -rf "$1"
  micromamba create -qy -p "$1" -c conda-forge --override-channels "${@:2}"
  touch "$1/.complete"
}

# The folder appears whole or not at all, so an interrupted or concurrent fetch does no harm.
install_jars() {
  mkdir -p "$CACHE"
  part=$(mktemp -d "$CACHE/part.XXXXXX")
  trap 'rm -rf "$part"' EXIT
  local folder=$part/${JARS##*/}
  mvn -q -B -f "$LAB/kafka.pom.xml" -Dkafka.version="$KAFKA_VERSION" \
    dependency:copy-dependencies -DoutputDirectory="$folder"
  rm -f "$folder"/slf4j-reload4j-*
  mv "$folder" "$CACHE" 2>/dev/null || [[ -d $JARS ]]
}

(($#)) || usage
# Standard output belongs to whatever program the caller is about to run.
exec >&2
for name; do plan "$name"; done
announce
[[ -z $debs ]] || install_debs
for env in ${condas[@]+"${condas[@]}"}; do
  IFS=$'\t' read -ra words <<<"$env"
  install_conda "${words[@]}"
done
[[ -z $jars ]] || install_jars
