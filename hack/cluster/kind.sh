# shellcheck shell=bash
# The driver for machines with a container engine, which DRIVER names.

export KIND_EXPERIMENTAL_PROVIDER=$DRIVER

# kind makes its own checks of the engine.
cluster_check() { :; }

cluster_running() {
  [[ $("$DRIVER" inspect --format '{{.State.Running}}' "$SAUCER_CLUSTER-control-plane" 2>/dev/null) == true ]]
}

cluster_up() {
  "$ROOT/hack/tools.sh" kind
  if grep -qxF "$SAUCER_CLUSTER" <<<"$(kind get clusters 2>/dev/null)"; then
    # Forget it first, or the clean-up after a failed start would delete someone else's cluster.
    rm "$STATE/driver"
    die "kind already has a cluster '$SAUCER_CLUSTER' that this script did not start: set SAUCER_CLUSTER to another name"
  fi
  kind create cluster --name "$SAUCER_CLUSTER" --kubeconfig "$KUBECONFIG" --wait 3m
}

cluster_down() {
  "$ROOT/hack/tools.sh" kind
  kind delete cluster --name "$SAUCER_CLUSTER" --kubeconfig "$KUBECONFIG"
}

cluster_load() {
  "$ROOT/hack/tools.sh" kind
  kind load image-archive --name "$SAUCER_CLUSTER" "$1"
}

cluster_exec() { exec "$@"; }

cluster_in_node() { "$DRIVER" exec "$SAUCER_CLUSTER-control-plane" "$@"; }
