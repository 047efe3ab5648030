version: "2"

run:
  build-tags: [chaos, e2e, install, interop, upgrade]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - ginkgolinter
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        data-plane:
          files: ["**/internal/**", "**/cmd/saucer/**", "!**/cmd/kubectl-saucer/**"]
          deny:
            - {pkg: k8s.io, desc: the data plane never talks to Kubernetes}
            - {pkg: sigs.k8s.io, desc: the data plane never talks to Kubernetes}
            - {pkg: github.com/saucer-mcp/saucer/api, desc: the data plane knows mcp.yaml and not the resources}
            - {pkg: github.com/saucer-mcp/saucer/controllers, desc: the data plane knows mcp.yaml and not the operator}
        # Imports point down the list in docs/internals/architecture.md. Each rule names all that
        # a part of internal/ may import from the rest of it.
        console:
          files: ["**/internal/console/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/saucer-mcp/saucer/internal/cli, desc: imports point down}]
        httpdoor:
          files: ["**/internal/door/httpdoor/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/router
            - github.com/saucer-mcp/saucer/internal/mcp/
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: a door imports no other door and nothing above it}]
        mcpdoor:
          files: ["**/internal/door/mcpdoor/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/router
            - github.com/saucer-mcp/saucer/internal/mcp/
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/statedir
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: a door imports no other door and nothing above it}]
        watchdoor:
          files: ["**/internal/door/watchdoor/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/router
            - github.com/saucer-mcp/saucer/internal/mcp/
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: a door imports no other door and nothing above it}]
        aip:
          files: ["**/internal/door/aip/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/router
            - github.com/saucer-mcp/saucer/internal/mcp/
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: a door imports no other door and nothing above it}]
        router:
          files: ["**/internal/router/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/router
            - github.com/saucer-mcp/saucer/internal/mcp/
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/statedir
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: router and gate and broker and servers stand side by side}]
        gate:
          files: ["**/internal/gate/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/gate
            - github.com/saucer-mcp/saucer/internal/mcp/
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: router and gate and broker and servers stand side by side}]
        broker:
          files: ["**/internal/broker/**", "!$test", "!**/brokertest/**"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/broker
            - github.com/saucer-mcp/saucer/internal/mcp/
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: router and gate and broker and servers stand side by side}]
        servers:
          files: ["**/internal/servers/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/servers
            - github.com/saucer-mcp/saucer/internal/mcp/
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/statedir
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: router and gate and broker and servers stand side by side}]
        mcp:
          files: ["**/internal/mcp/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/mcp/attached
            - github.com/saucer-mcp/saucer/internal/mcp/budget
            - github.com/saucer-mcp/saucer/internal/mcp/delivery
            - github.com/saucer-mcp/saucer/internal/mcp/frame
            - github.com/saucer-mcp/saucer/internal/mcp/jsonrpc
            - github.com/saucer-mcp/saucer/internal/mcp/oauth
            - github.com/saucer-mcp/saucer/internal/mcp/rawjson
            - github.com/saucer-mcp/saucer/internal/mcp/redact
            - github.com/saucer-mcp/saucer/internal/mcp/tasks
            - github.com/saucer-mcp/saucer/internal/mcp/transfer
            - github.com/saucer-mcp/saucer/internal/mcp/watch
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/statedir
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: the protocol imports nothing above it nor one side the other}]
        mcpfile:
          files: ["**/internal/mcpfile/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/mcpfile
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: imports point down}]
        listener:
          files: ["**/internal/listener/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/saucer-mcp/saucer/internal/listener/
            - github.com/saucer-mcp/saucer/internal/idle
            - github.com/saucer-mcp/saucer/internal/lazy
            - github.com/saucer-mcp/saucer/internal/logs
            - github.com/saucer-mcp/saucer/internal/suggest
            - github.com/saucer-mcp/saucer/internal/version
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: imports point down}]
        leaves:
          files: ["**/internal/idle/**", "**/internal/lazy/**", "**/internal/logs/**", "**/internal/suggest/**", "**/internal/version/**", "!$test"]
          list-mode: lax
          allow: [github.com/saucer-mcp/saucer/internal/idle]
          deny: [{pkg: github.com/saucer-mcp/saucer/internal, desc: imports point down}]
    ginkgolinter:
      forbid-focus-container: true
    gocognit:
      min-complexity: 30
    govet:
      enable: [nilness, unusedwrite]
    misspell:
      ignore-rules: [controll] # The key Control_L.
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Ginkgo and Gomega are made to be dot-imported.
      - {path: _test\.go$, linters: [revive], text: "^dot-imports:"}
      # A test's helper stays general even while every caller passes one value.
      - {path: _test\.go$, linters: [unparam]}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/saucer-mcp/saucer]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
