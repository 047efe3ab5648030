#!/usr/bin/env bash
# PID 1 of the one-node cluster. When it dies, the kernel removes every process, mount and link.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
source "$(dirname "$0")/node-env.sh"

(($$ == 1)) || die "this is a part of 'hack/cluster.sh up': run that"

start() { { "$@" &>"$LOGS/$1.log" || echo "$1" >>"$RUN/exited"; } & }

record_pid() {
  local stat
  # /proc is still the caller's here, so this is the PID as seen from outside.
  read -r -a stat </proc/self/stat
  echo "${stat[0]} ${stat[21]}" >"$RUN/init"
}

make_mounts() {
  local c kv
  mount -t proc proc /proc
  mount -t sysfs sysfs /sys
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  for c in "${CONTROLLERS[@]}"; do
    mkdir "/sys/fs/cgroup/${c#name=}"
    mount -t cgroup -o "$c" cgroup "/sys/fs/cgroup/${c#name=}"
  done
  mount -t tmpfs -o mode=755 tmpfs /run
  mount --bind "$RUN/lib" /var/lib
  mount --bind "$LOGS/node" /var/log
  # kubelet insists on these machine-wide values: show it scratch files instead.
  for kv in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${kv#*=}" >"$RUN/sysctl/$(basename "${kv%=*}")"
    mount --bind "$RUN/sysctl/$(basename "${kv%=*}")" "/proc/sys/${kv%=*}"
  done
  mount --make-rshared /
}

make_network() {
  hostname "$NODE"
  ip link set lo up
  ip link add node0 type bridge
  ip addr add "$NODE_IP/32" dev node0
  ip link set node0 up
  # With no default route, the node needs this one to reach ClusterIPs.
  ip route add "$SVC_CIDR" dev node0 src "$NODE_IP"
  echo 1 >/proc/sys/net/ipv4/ip_forward
}

start_daemons() {
  start containerd --config "$RUN/containerd.toml"
  # Without progress notices from etcd 3.4, a list at a given resourceVersion can time out.
  start etcd --experimental-watch-progress-notify-interval 1s \
    --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_IP" \
    --service-cluster-ip-range "$SVC_CIDR" --authorization-mode Node,RBAC \
    --enable-admission-plugins NodeRestriction --allow-privileged --client-ca-file "$PKI/ca.crt" \
    --tls-cert-file "$PKI/apiserver.crt" --tls-private-key-file "$PKI/apiserver.key" \
    --kubelet-client-certificate "$PKI/apiserver.crt" --kubelet-client-key "$PKI/apiserver.key" \
    --kubelet-certificate-authority "$PKI/ca.crt" --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://kubernetes.default.svc.cluster.local \
    --service-account-key-file "$PKI/sa.key" --service-account-signing-key-file "$PKI/sa.key"
  wait_for kube-apiserver kubectl get --raw /readyz
  # Elsewhere the controller manager loses its election while the API server is away, and gives nodes a new grace
  # period when it restarts. This one holds no election, so its grace period outlasts `cluster.sh stop-api 60`.
  start kube-controller-manager --kubeconfig "$RUN/controller-manager.conf" --leader-elect=false \
    --node-monitor-grace-period 5m \
    --secure-port 0 --use-service-account-credentials --root-ca-file "$PKI/ca.crt" \
    --service-account-private-key-file "$PKI/sa.key" --flex-volume-plugin-dir /var/lib/flexvolume
  start kube-scheduler --kubeconfig "$RUN/scheduler.conf" --leader-elect=false --secure-port 0
  start kubelet --config "$RUN/kubelet.yaml" --kubeconfig "$RUN/kubelet.conf" --node-ip "$NODE_IP" \
    --volume-plugin-dir /var/lib/flexvolume
  wait_for "the node" kubectl get node "$NODE"
  start kube-proxy --config "$RUN/proxy.yaml"
}

record_pid
make_mounts
make_network
start_daemons
touch "$RUN/started"
wait
