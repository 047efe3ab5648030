#!/usr/bin/env bash
# Builds a release into dist/: archives, images, the chart, install.yaml, a krew manifest and checksums.
#
#   VERSION        its one version (default: the chart's)
#   REGISTRY       where the chart and install.yaml look for the images (default: localhost)
#   PLATFORMS      the archives to build
#   ARCHITECTURES  the images to build: amd64, arm64 or amd64,arm64 (default: amd64 and this machine's)
#   DIST           a new directory to use in place of dist/
#   URL            where the archives will be, for krew
set -euo pipefail
source "$(dirname "$0")/lib.sh"
cd "$ROOT"

version=${VERSION:-$(chart_version)}
VERSION=${version#v}
export SAUCER_RELEASE=$VERSION
[[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || die "VERSION is '$version': write one such as 1.2.3 or 1.2.3-rc.1"
registry=$(checked_registry localhost)
architectures=$(checked_architectures)
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}

for arch in $architectures; do
  step "Building the images for $arch"
  SAUCER_ARCH=$arch hack/images/build.sh
done

hack/tools.sh helm kustomize
work=$BIN/release
dist=${DIST:-dist}
[[ -n ${DIST:-} ]] || rm -rf dist
mkdir "$dist"
rm -rf "$work"
mkdir -p "$work/platforms" "$work/overlay"

for arch in $architectures; do
  cp "$(images_directory "$arch")/saucer.tar" "$dist/saucer-images_${VERSION}_linux_$arch.tar"
done

for platform in $platforms; do
  step "Building saucer and kubectl-saucer for $platform"
  GOOS=${platform%/*} GOARCH=${platform#*/} build_programs "$work/platforms/${platform/\//_}/" ./cmd/saucer ./cmd/kubectl-saucer
  cp LICENSE "$work/platforms/${platform/\//_}/"
done

step "Packaging the chart and install.yaml"
hack/chart.sh "$dist" "$VERSION" "$registry" >/dev/null
{
  echo "resources: [../../../config/default]"
  echo "images:"
  sed -n "s|^- name: \(.*\)|  - {name: localhost/\1, newName: '$registry/\1', newTag: '$VERSION'}|p" hack/images/images.yaml
} >"$work/overlay/kustomization.yaml"
"$BIN/kustomize" build "$work/overlay" >"$dist/install.yaml"

step "Writing the archives, the krew manifest and the checksums"
go run ./hack/release -version "$VERSION" -url "${URL:-https://github.com/saucer-mcp/saucer/releases/download/v$VERSION}" "$work/platforms" "$dist"
rm -rf "$work"
ls -1 "$dist"
