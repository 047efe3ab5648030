# shellcheck shell=bash
# The driver for machines with no container engine: a real one-node Kubernetes in its own network,
# mount, PID, UTS, IPC and cgroup namespaces, with no route out. Needs root, Debian, micromamba
# and cgroup v1.

# shellcheck source=node-env.sh
source "$ROOT/hack/cluster/node-env.sh"
# shellcheck source=node-config.sh
source "$ROOT/hack/cluster/node-config.sh"

PATH=$PATH:/usr/sbin:/sbin
VOLUMES=64

# Prints the PID of the cluster's init. The start time guards against a reused PID.
init_pid() {
  local pid started
  [[ -s $RUN/init ]] && read -r pid started <"$RUN/init" &&
    [[ $(awk '$3 != "Z" {print $22}' "/proc/$pid/stat" 2>/dev/null) == "$started" ]] && echo "$pid"
}

in_network() { nsenter -t "$(init_pid)" -n -- "$@"; }

cluster_check() {
  local c advice
  advice=$(engine_advice)
  [[ $(uname) == Linux ]] || die "a cluster without a container engine needs Linux: $advice"
  ((EUID == 0)) || die "a cluster without a container engine needs root: $advice"
  for c in "${CONTROLLERS[@]}"; do
    grep -qs "^[0-9]*:$c:" /proc/self/cgroup ||
      die "a cluster without a container engine needs cgroup v1, and $c as its own hierarchy: $advice"
  done
  [[ ! $CACHE/ =~ ^/(run|var/lib|var/log)/ ]] || die "the node's own mounts would hide $CACHE: set XDG_CACHE_HOME to another place"
}

# The cluster's cgroups are children of the caller's, so the caller's limits still apply.
make_cgroups() {
  local c parent group
  for c in "${CONTROLLERS[@]}"; do
    parent=/sys/fs/cgroup/${c#name=}$(awk -F: -v c="$c" '$2 == c {print $3}' /proc/self/cgroup)
    group=$parent/saucer-$(cksum <<<"$STATE" | cut -d' ' -f1)
    mkdir -p "$group"
    echo "$group" >>"$RUN/cgroups"
    if [[ $c == cpuset ]]; then
      cat "$parent/cpuset.cpus" >"$group/cpuset.cpus"
      cat "$parent/cpuset.mems" >"$group/cpuset.mems"
    fi
  done
}

remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -exec rmdir {} +; }

start_init() (
  local group
  while read -r group; do echo "$BASHPID" >"$group/cgroup.procs"; done <"$RUN/cgroups"
  # The cluster outlives the clone that started it, so nothing of it may refer to bin/.
  cd /
  exec env -i PATH="$NODE_TOOLS/bin:/usr/sbin:/usr/bin:/sbin:/bin" HOME="$RUN" STATE="$STATE" KUBECONFIG="$KUBECONFIG" \
    setsid -f unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child bash "$ROOT/hack/cluster/node-init.sh"
) </dev/null &>"$LOGS/init.log"

# Stands in for a provisioner: a default StorageClass with a stock of volumes, each good for one claim.
storage_manifests() {
  local n
  cat <<YAML
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
YAML
  for ((n = 0; n < VOLUMES; n++)); do
    mkdir -p "$RUN/lib/volumes/$n"
    cat <<YAML
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-$n}
spec:
  storageClassName: standard
  accessModes: [ReadWriteOnce]
  capacity: {storage: 100Gi}
  local: {path: /var/lib/volumes/$n}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [$NODE]}]}]}
YAML
  done
}

cluster_running() { init_pid >/dev/null; }

cluster_up() {
  need_debian_packages containerd iptables iproute2 busybox-static openssl
  "$ROOT/hack/tools.sh" node
  NODE_TOOLS=$(realpath "$BIN/node")

  say "no container engine runs here: starting one node in namespaces of its own (logs: $LOGS)"
  rm -rf "$LOGS"
  mkdir -p "$RUN" "$LOGS"
  write_identities
  write_config
  cp "$RUN/admin.conf" "$KUBECONFIG"
  make_cgroups
  start_init
  (cd "$ROOT" && CGO_ENABLED=0 quietly go run ./hack/pack -tag local hack/cluster/node-images.yaml "$RUN/images.tar")
  wait_for "the control plane" test -e "$RUN/started"

  cluster_load "$RUN/images.tar"
  quietly in_network kubectl create --namespace kube-system -f "$ROOT/hack/cluster/node-dns.yaml"
  storage_manifests | quietly in_network kubectl create -f -
  wait_for "cluster DNS" in_network timeout 2 busybox nslookup -type=a kubernetes.default.svc.cluster.local "$DNS_IP"
  wait_for "the default ServiceAccount" in_network kubectl get serviceaccount default
}

cluster_down() {
  local pid group
  pid=$(init_pid) && kill -KILL "$pid"
  rm -f "$RUN/exited"
  [[ -z $pid ]] || wait_for "the cluster to stop" test ! -e "/proc/$pid"
  if [[ -f $RUN/cgroups ]]; then
    while read -r group; do wait_for "the cgroup $group to empty" remove_cgroup "$group"; done <"$RUN/cgroups"
  fi
  [[ ! -d $RUN ]] || rm -rf --one-file-system "$RUN"
}

cluster_load() { quietly nsenter -t "$(init_pid)" -n -m -p -- ctr --namespace k8s.io images import - <"$1"; }

cluster_exec() { exec nsenter -t "$(init_pid)" -n -- "$@"; }

cluster_in_node() { nsenter -t "$(init_pid)" -m -p -- "$@"; }
