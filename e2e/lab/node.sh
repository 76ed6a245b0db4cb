#!/usr/bin/env bash
# One Kubernetes node. kube.sh runs this as PID 1 of private net, mount, pid, cgroup, ipc and uts namespaces.
#
#   node.sh FOLDER ADDRESS
set -euo pipefail
# Anywhere else, what follows would rename the machine and mount over its /run and /sys.
(($$ == 1)) || { echo 'node.sh is started by kube.sh' >&2 && exit 2; }
DIR=$1 ADDRESS=$2
PODS=10.201.0.0/24 SERVICES=10.96.0.0/24
export KUBECONFIG=$DIR/kubeconfig

# daemon PROGRAM ARG...
daemon() { "$@" >"log/$1" 2>&1 & }

network() {
  hostname node
  ip link set lo up
  ip link add lab0 type bridge
  ip addr add "$ADDRESS/24" dev lab0
  ip link set lab0 up
  sysctl -qw net.ipv4.ip_forward=1
}

mount_cgroup_v1() {
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ $controllers ]] || continue
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "${controllers/name=/none,name=}" cgroup "/sys/fs/cgroup/${controllers#name=}"
  done </proc/self/cgroup
}

mount_cgroup_v2() {
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  sed -E 's/\w+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
}

mounts() {
  local mount_cgroups=mount_cgroup_v1
  if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then mount_cgroups=mount_cgroup_v2; fi
  mount --make-rshared /
  mount -t tmpfs tmpfs /run
  mount -t sysfs sysfs /sys
  # A new mount shows only the cgroups below the root of the node's cgroup namespace.
  $mount_cgroups
  # The kubelet would write these machine-wide; show it private copies instead.
  for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    echo "${setting#*=}" >"/run/${setting#*/}"
    mount --bind "/run/${setting#*/}" "/proc/sys/${setting%=*}"
  done
  # These paths cannot be configured.
  for path in /var/log /var/lib/cni /var/lib/kubelet; do
    mkdir -p "$path" "host$path"
    mount --bind "host$path" "$path"
  done
}

control_plane() {
  openssl genrsa -out sa.key 2048 2>/dev/null
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,1,system:masters" >tokens.csv
  cat >kubeconfig <<END
apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: "https://$ADDRESS:6443", certificate-authority: "$DIR/certs/apiserver.crt"}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
current-context: lab
END
  chmod 600 sa.key tokens.csv kubeconfig
  daemon etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  daemon kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certs --advertise-address="$ADDRESS" \
    --service-cluster-ip-range=$SERVICES --token-auth-file=tokens.csv --authorization-mode=RBAC \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=sa.key \
    --service-account-signing-key-file=sa.key --kubelet-preferred-address-types=InternalIP --allow-privileged
  until kubectl get --raw /readyz &>/dev/null; do sleep 0.5; done
  daemon kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --kube-api-qps=100 --kube-api-burst=200 \
    --service-account-private-key-file=sa.key --root-ca-file=certs/apiserver.crt
  daemon kube-scheduler --kubeconfig=kubeconfig --leader-elect=false
}

runtime() {
  cat >containerd.toml <<END
version = 2
root = "$DIR/containerd"
state = "/run/containerd"
[plugins."io.containerd.internal.v1.opt"]
  path = "$DIR/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/usr/lib/cni"
    conf_dir = "$DIR/cni.d"
END
  cat >cni.d/10.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$PODS", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  daemon containerd -c containerd.toml
}

worker() {
  ctr -n k8s.io images import pause.tar >log/import 2>&1
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 20000
resolvConf: ""
clusterDNS: [$ADDRESS]
clusterDomain: cluster.local
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
featureGates: {KubeletInUserNamespace: true}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: "$DIR/volume-plugins"
END
  daemon kubelet --config=kubelet.yaml --kubeconfig=kubeconfig --root-dir="$DIR/kubelet" \
    --cert-dir="$DIR/kubelet/pki" --node-ip="$ADDRESS"
  daemon kube-proxy --kubeconfig=kubeconfig --proxy-mode=iptables --cluster-cidr=$PODS --oom-score-adj=0 \
    --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
  cat >Corefile <<END
cluster.local {
  bind $ADDRESS
  kubernetes {
    kubeconfig "$KUBECONFIG" lab
    ttl 1
  }
}
END
  daemon coredns
}

cd "$DIR"
mkdir log cni.d
network
mounts
runtime
control_plane
worker
wait
