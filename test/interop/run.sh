#!/usr/bin/env bash
# Checks the types of the suite's own servers and client, and runs it. FOCUS=regexp picks specs.
set -euo pipefail
source "$(dirname "$0")/../../hack/lib.sh"
cd "$ROOT/test/interop"

"$ROOT/hack/tools.sh" nodejs fastmcp
"$BIN/nodejs/bin/node" testdata/node_modules/typescript/bin/tsc --project testdata
"$BIN/fastmcp/bin/mypy" --strict --cache-dir "$CACHE/mypy" testdata/*.py
CGO_ENABLED=0 go test -v -tags interop -count=1 -timeout 20m . -ginkgo.focus "${FOCUS:-}" -ginkgo.fail-on-empty
