#!/usr/bin/env bash
# Builds the images, pushes them to REGISTRY, and prints the command that installs them.
#
#   ARCHITECTURES  amd64, arm64 or amd64,arm64 (default: amd64 and this machine's)
set -euo pipefail
source "$(dirname "$0")/lib.sh"
cd "$ROOT"

registry=$(checked_registry)
architectures=$(checked_architectures)

# The tag joins the digests of all architectures, so it changes when one of them does.
tag=dev archives=()
for arch in $architectures; do
  step "Building the images for $arch"
  SAUCER_ARCH=$arch hack/images/build.sh
  out=$(images_directory "$arch")
  archives+=("$out/saucer.tar")
  tag+=$(sed 's/^dev//' "$out/saucer.tag")
done

step "Pushing them to $registry"
CGO_ENABLED=0 go run ./hack/push -tag "$tag" "${archives[@]}" "$registry" >&2

if ((${#archives[@]} == 1)); then
  step "Pushed for $arch nodes only. For both kinds: make push REGISTRY=$registry ARCHITECTURES=amd64,arm64"
else
  step "Pushed for amd64 and arm64 nodes"
fi
step "Install or upgrade Saucer in the cluster of your current context with"
echo "helm upgrade --install saucer charts/saucer --namespace saucer-system --create-namespace --wait \\"
echo "  --set-string image.registry=$registry,image.tag=$tag"
