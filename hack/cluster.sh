#!/usr/bin/env bash
# A local Kubernetes cluster: kind where Docker or Podman runs, else one node in namespaces of its
# own. It has a kubeconfig of its own, so yours is never read or changed.
#
#   hack/cluster.sh up               start the cluster, unless it is running
#   hack/cluster.sh down             stop it and delete its data
#   hack/cluster.sh load IMAGES.tar  import an archive of images
#   hack/cluster.sh exec CMD...      run CMD with the cluster's network, KUBECONFIG, kubectl and helm
#   hack/cluster.sh stop-api SECONDS stop its API server, and return when that goes on
#
# SAUCER_CLUSTER names the cluster (default: saucer), so that several can run side by side.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

export SAUCER_CLUSTER=${SAUCER_CLUSTER:-saucer}
[[ $SAUCER_CLUSTER =~ ^[a-z0-9][a-z0-9-]*$ ]] || die "SAUCER_CLUSTER is '$SAUCER_CLUSTER': use lower-case letters, digits and -"
STATE=$CACHE/clusters/$SAUCER_CLUSTER
export KUBECONFIG=$STATE/kubeconfig KUBECACHEDIR=$STATE/kubectl-cache PATH=$BIN:$PATH

# A driver defines cluster_check, cluster_running, cluster_up, cluster_down, cluster_load, cluster_exec,
# and cluster_in_node, which runs a command where it sees only the node's processes.
# A cluster keeps the one that started it, also if an engine comes or goes meanwhile.
if [[ -s $STATE/driver ]]; then
  DRIVER=$(<"$STATE/driver")
else
  DRIVER=$(container_engine) || DRIVER=node
fi
if [[ $DRIVER == node ]]; then
  # shellcheck source=cluster/node.sh
  source "$ROOT/hack/cluster/node.sh"
else
  # shellcheck source=cluster/kind.sh
  source "$ROOT/hack/cluster/kind.sh"
fi

usage() {
  sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

running() { [[ -s $STATE/driver ]] && cluster_running; }
need_running() { running || die "the cluster '$SAUCER_CLUSTER' is not running: start it with 'hack/cluster.sh up'"; }

down() {
  [[ -s $STATE/driver ]] || return 0
  cluster_down
  rm -rf "$STATE/driver" "$KUBECONFIG" "$KUBECACHEDIR"
}

up() {
  running || cluster_check
  "$ROOT/hack/tools.sh" kubectl helm
  if running; then
    say "the cluster '$SAUCER_CLUSTER' is already running"
    return
  fi
  down
  mkdir -p "$STATE"
  echo "$DRIVER" >"$STATE/driver"
  trap down EXIT
  cluster_up
  trap - EXIT
  say "the cluster '$SAUCER_CLUSTER' is up after ${SECONDS}s"
}

# The timer runs in the node and in a session of its own, so the API server goes on even if this script is killed.
stop_api() {
  local pid
  pid=$(cluster_in_node pidof kube-apiserver) || die "the cluster '$SAUCER_CLUSTER' has no API server running"
  [[ $pid =~ ^[0-9]+$ ]] || die "the cluster '$SAUCER_CLUSTER' has several API servers: $pid"
  cluster_in_node setsid --wait bash -c "trap 'kill -CONT $pid' EXIT; kill -STOP $pid && sleep $1"
}

case ${1:-} in
  up) up ;;
  down) down ;;
  load)
    (($# == 2)) || usage
    [[ -f $2 ]] || die "$2 is not a file: 'make images' builds an archive"
    need_running
    cluster_load "$2"
    ;;
  exec)
    (($# > 1)) || usage
    need_running
    cluster_exec "${@:2}"
    ;;
  stop-api)
    [[ $# == 2 && $2 =~ ^[0-9]+$ ]] || usage
    need_running
    stop_api "$2"
    ;;
  *) usage ;;
esac
