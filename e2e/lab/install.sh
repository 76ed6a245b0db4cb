#!/usr/bin/env bash
# Installs what the named parts lack. It says what that is, and checks that it can, before it changes anything.
#
#   install.sh [--check] build|kafka|kubernetes|helm|shellcheck|cargo-deny|actionlint|buildah|lua|openssl|promtool|argocd|go...
#
# With --check it changes nothing, and fails if something is missing that this user cannot install.
source "$(dirname "$0")/common.sh"

debs=''   # missing Debian packages
condas=() # missing conda-forge environments, each as its folder and then its packages, separated by tabs
jars=''

# deb PACKAGE PROGRAM: a program from any source will do, such as the containerd that comes with Docker.
deb() { has "$2" || debs+=" $1"; }

conda() { [[ -f $1/.complete ]] || condas+=("$(IFS=$'\t' && echo "$*")"); }

can_use_apt() { has apt-get && ((EUID == 0)); }

# Kafka 4 needs Java 17. This option starts no JVM.
has_java() { [[ $(java -fullversion 2>&1) =~ \"([0-9]+) ]] && ((BASH_REMATCH[1] >= 17)); }

plan_kafka() {
  deb procps ps
  [[ -d $JARS ]] || jars=missing
  if has_java && { [[ -z $jars ]] || has mvn; }; then return; fi
  # A Java that is there but too old would stay the default after apt had run.
  if can_use_apt && { has_java || ! has java; }; then
    deb default-jre-headless java
    [[ -z $jars ]] || deb maven mvn
  else
    conda "$JAVA_ENV" openjdk=17 maven=3
  fi
}

plan() {
  case $1 in
  build)
    has cargo || die "Rust is missing: install it with rustup. See docs/install.md."
    for name in gcc:cc g++:c++ git:git make:make perl:perl pkg-config:pkg-config; do deb "${name%:*}" "${name#*:}"; done
    [[ ${OPENSSL_DIR:-} || $(uname) != Linux ]] || pkg-config --exists openssl 2>/dev/null || debs+=' libssl-dev'
    ;;
  kafka) plan_kafka ;;
  openssl) deb openssl openssl ;;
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
  actionlint) conda "$ACTIONLINT_HOME" actionlint="$ACTIONLINT_VERSION" ;;
  buildah) deb buildah buildah ;;
  # Argo CD's Lua is 5.1.
  lua) conda "$LUA_HOME" lua=5.1 ;;
  argocd) deb git git && conda "$ARGOCD_HOME" argocd-cli="$ARGOCD_VERSION" redis-server ;;
  go) deb golang-go go ;;
  promtool) deb prometheus promtool ;;
  *) usage ;;
  esac
}

# Names everything that is missing and that this user cannot install.
check() {
  local missing='' packages=''
  [[ -z $debs ]] || can_use_apt ||
    missing="these Debian packages or their equivalents are missing, and only root can install them:$debs. "
  for env in ${condas[@]+"${condas[@]}"}; do packages+=" ${env#*$'\t'}"; done
  [[ -z $packages ]] || has micromamba ||
    missing+="micromamba is not on PATH, so these cannot be fetched from conda-forge:${packages//$'\t'/ }. "
  [[ -z $missing ]] || die "${missing}See docs/lab.md."
}

announce() {
  [[ -z $debs ]] || say "will install with apt:$debs"
  for env in ${condas[@]+"${condas[@]}"}; do
    IFS=$'\t' read -r folder packages <<<"$env"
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
  mvn -q -B -f "$ROOT/src/sandbox/installation/kafka.pom.xml" -Dkafka.version="$KAFKA_VERSION" \
    dependency:copy-dependencies -DoutputDirectory="$folder"
  mv "$folder" "$CACHE" 2>/dev/null || [[ -d $JARS ]]
}

only_check=''
if [[ ${1:-} == --check ]]; then only_check=yes && shift; fi
(($#)) || usage
# Standard output belongs to whatever program the caller is about to run.
exec >&2
for name; do plan "$name"; done
check
[[ -z $only_check ]] || exit 0
announce
[[ -z $debs ]] || install_debs
for env in ${condas[@]+"${condas[@]}"}; do
  IFS=$'\t' read -ra words <<<"$env"
  install_conda "${words[@]}"
done
[[ -z $jars ]] || install_jars
