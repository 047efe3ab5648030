#!/usr/bin/env bash
# Runs the end-to-end suite against this work tree. Arguments go to ginkgo.
#
#   FOCUS   run only the specs that match this regular expression
#   LABELS  and this Ginkgo label filter (default: all but the upgrade, the outage and the benchmark)
#   PROCS   how many specs run at once (default: 4; they mostly wait for pods)
set -euo pipefail
source "$(dirname "$0")/../../hack/lib.sh"
cd "$ROOT"
export CGO_ENABLED=0

hack/deploy.sh

step "Loading the suite's own images"
GOOS=linux go build -buildvcs=false -o bin/images/ ./test/standin
test/e2e/node-layer.sh
hack/images/debian.sh test/e2e/testdata/e2e-vnc.txt
SAUCER_E2E_TAG=$(<bin/images/saucer.tag)
SAUCER_E2E_FIXTURE_TAG=$(go run ./hack/pack test/e2e/testdata/images.yaml bin/images/e2e.tar)
export SAUCER_E2E_TAG SAUCER_E2E_FIXTURE_TAG SAUCER_E2E_SAMPLES=$ROOT/config/samples SAUCER_E2E_ROOT=$ROOT
hack/cluster.sh load bin/images/e2e.tar

step "Running the suite"
# The cluster's network may have no route out, so compile before entering it.
go build -o bin/ github.com/onsi/ginkgo/v2/ginkgo ./cmd/kubectl-saucer
go test -c -tags e2e -o bin/e2e.test ./test/e2e
hack/cluster.sh exec ginkgo --procs="${PROCS:-4}" ${FOCUS:+"--focus=$FOCUS"} \
  --label-filter="${LABELS:-!upgrade && !outage && !bench}" --fail-on-empty --fail-on-pending --timeout=30m "$@" bin/e2e.test
