#!/usr/bin/env bash
# Runs each fuzz target of the given packages for FUZZTIME, since go test takes one at a time.
set -euo pipefail
source "$(dirname "$0")/lib.sh"
cd "$ROOT"
export CGO_ENABLED=0

directories=$(go list -f '{{.Dir}}' "$@")
failed=()
while read -r directory; do
  while read -r target; do
    step "$target in ${directory#"$ROOT"/}"
    # Go would spend up to a minute, and so all of FUZZTIME, on shortening the first input that it likes.
    go test "$directory" -run='^$' -fuzz="^$target\$" -fuzzminimizetime=200x -fuzztime="${FUZZTIME:-10s}" </dev/null || failed+=("$target")
  done < <(grep -ohs '^func Fuzz[A-Za-z0-9]*' "$directory"/*_test.go | cut -d' ' -f2)
done <<<"$directories"

if ((${#failed[@]})); then
  echo "failed: ${failed[*]}" >&2
  exit 1
fi
