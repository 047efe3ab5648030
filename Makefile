SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
MAKEFLAGS += --no-print-directory

export PATH := $(CURDIR)/bin:$(PATH)

PACKAGES ?= ./...
SCRIPTS = .ci/run $(shell find hack test -name '*.sh')

##@ Try it

.PHONY: demo
demo: ## Run a command through Saucer on a local cluster, which stays up
	@hack/demo/run.sh

.PHONY: down
down: ## Stop the local cluster and delete its data
	@hack/cluster.sh down

##@ Build

.PHONY: build
build: ## Build bin/saucer and bin/kubectl-saucer
	CGO_ENABLED=0 go build -o bin/ ./cmd/saucer ./cmd/kubectl-saucer

.PHONY: images
images: ## Build the images into bin/images/saucer.tar; needs no container engine
	@hack/images/build.sh

.PHONY: push
push: ## Push the images to REGISTRY, and print the command that installs them (ARCHITECTURES=amd64,arm64)
	@hack/push.sh

.PHONY: dist
dist: ## Build a release into dist/ (VERSION=, REGISTRY=, PLATFORMS=, ARCHITECTURES=)
	@hack/dist.sh

.PHONY: generate
generate: ## Regenerate deep copies, CRDs, RBAC, the chart's copies of them, config/manager and the CRD reference
	@hack/tools.sh controller-gen crd-ref-docs helm
	hack/generate.sh

##@ Check

.PHONY: test test-system
test: ## Run unit tests and envtest under the race detector, as any user (PACKAGES=./internal/...)
test-system: ## Run the specs that need adb, a desktop, TigerVNC, Prometheus or user namespaces; needs Linux
# Asked for together, they share one pass, in which each package is linked once.
ifeq ($(sort $(filter test test-system,$(MAKECMDGOALS))),test test-system)
test:
	@hack/test.sh all $(PACKAGES)
test-system: test
	@:
else
test:
	@hack/test.sh plain $(PACKAGES)
test-system:
	@hack/test.sh system $(PACKAGES)
endif

.PHONY: test-interop
test-interop: ## Run the router against other people's MCP servers, clients and conformance suite
	@test/interop/run.sh

.PHONY: test-chaos
test-chaos: build ## Send numbered actions through the router while servers fail (ACTIONS=100000 SEED=n WITHIN=30m)
	CGO_ENABLED=0 go run github.com/onsi/ginkgo/v2/ginkgo --tags=chaos --procs=4 -v --timeout=24h ./test/chaos -- \
		$(if $(ACTIONS),-actions=$(ACTIONS)) $(if $(SEED),-seed=$(SEED)) $(if $(WITHIN),-within=$(WITHIN))

.PHONY: fuzz
fuzz: ## Fuzz each parser (FUZZTIME=10s PACKAGES=./internal/...)
	@hack/fuzz.sh $(PACKAGES)

.PHONY: test-install
test-install: ## Build a release for this machine, and install it outside the checkout
	CGO_ENABLED=0 go test -tags install -count=1 -timeout=40m ./test/install

.PHONY: test-e2e
test-e2e: ## Run the end-to-end suite on the local cluster, which stays up (FOCUS=regexp)
	@test/e2e/run.sh

.PHONY: test-outage
test-outage: ## Stop the local cluster's API server for a minute under load; the cluster stays up
	@LABELS=outage PROCS=1 test/e2e/run.sh -v

.PHONY: test-upgrade
test-upgrade: ## Install the oldest supported commit on the local cluster, and upgrade it while it is in use
	@test/upgrade/run.sh

.PHONY: bench
bench: build ## Measure the router and each feature beside baselines; needs Linux (FLAGS=-help)
	@hack/tools.sh envtest
	CGO_ENABLED=0 go run ./test/bench $(FLAGS)

.PHONY: bench-fleet
bench-fleet: ## Measure the operator at 1,000 and 10,000 varied servers, on envtest; needs Linux
	@hack/tools.sh envtest helm
	CGO_ENABLED=0 go build -o bin/ ./cmd/saucer-operator
	CGO_ENABLED=0 KUBEBUILDER_ASSETS="$(CURDIR)/bin/envtest" go test ./test/fleet -bench=Fleet -benchtime=1x -timeout=1h $(FLAGS)

.PHONY: bench-pool
bench-pool: ## Measure warm and cold leases beside a bare pod, on the local cluster, which stays up (FOCUS=regexp)
	@LABELS=bench PROCS=1 test/e2e/run.sh

.PHONY: bench-broker
bench-broker: ## Measure one broker with 5,000 stand-in gates; needs Linux (FLAGS=-gates=1000)
	CGO_ENABLED=0 go build -o bin/ ./cmd/saucer
	CGO_ENABLED=0 go test ./test/broker -bench=Leases -benchtime=3x -timeout=20m $(FLAGS)

# The linter's cache holds paths, so one that checkouts share reports on another checkout's files.
.PHONY: lint
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: ## Run golangci-lint and shellcheck, and check the types of the console's page
	@hack/tools.sh golangci-lint shellcheck nodejs
	bin/nodejs/bin/node test/interop/testdata/node_modules/typescript/bin/tsc --project internal/console
	CGO_ENABLED=0 bin/golangci-lint run $(PACKAGES)
	bin/shellcheck $(SCRIPTS)

.PHONY: vet
vet: ## Run go vet, on the chaos, end-to-end, interop and upgrade suites too
	CGO_ENABLED=0 go vet -tags chaos,e2e,install,interop,upgrade $(PACKAGES)

.PHONY: cross
cross: ## Check that saucer builds for macOS and Windows
	@hack/cross.sh

.PHONY: verify
verify: ## Check that generated files and go.mod are current, changing nothing
	@hack/tools.sh controller-gen crd-ref-docs helm
	hack/verify.sh

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^##@/ {printf "\n%s\n", substr($$0, 5)} /^[a-z0-9-]+:.*## / {printf "  %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)
