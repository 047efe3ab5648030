#!/usr/bin/env bash
# Fails if the saucer command does not build for macOS and Windows.
# kubectl-saucer is left to `make dist`: its Kubernetes client takes over two minutes to compile for each platform.
set -euo pipefail
source "$(dirname "$0")/lib.sh"
cd "$ROOT"

for platform in darwin/arm64 windows/amd64; do
  step "Building saucer for $platform"
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -o /dev/null ./cmd/saucer
done
