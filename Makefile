SHELL := bash
.SHELLFLAGS := -o pipefail -c

# Each module is built on its own go.mod, so that the oldest and the newest
# supported Kubernetes are both tested.
MODULES := $(patsubst %/go.mod,%,$(wildcard ./go.mod adapters/*/go.mod vet/go.mod examples/*/go.mod test/go.mod))
each = @for module in $(MODULES); do echo "== $$module"; (cd $$module && $(1)) || exit 1; done

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := $(CURDIR)/bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# The race detector needs a C compiler.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

.PHONY: help demo test test-builtin test-plugin soak bench figures generate verify lint vet retry-vet tidy-check api-check server

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: server ## Generate the example, then race RetryOnConflict and UpdateWithRetry on a real API server
	cd examples/crd && go generate . && go build -o ../../bin/ ./cmd/contend
	cd test && go tool apiserver -crds ../examples/crd/config/crd -- ../bin/contend

test: server ## Run every module's tests
	$(call each,go test $(RACE) -count=1 -timeout 30m ./...)
	@echo "== adapters, on the newest controller-runtime"
	cd test && go test $(RACE) github.com/retry-gen/retry-gen/adapters/controllerruntime/...

test-builtin: server ## Test built-in kinds on the kube-apiserver in the directory KUBEBUILDER_ASSETS
	cd test && go test $(RACE) -count=1 -tags builtin ./builtin ./fakes ./controllerruntime
	cd test && go test $(RACE) -count=1 -tags builtin -run Webhook ./history

test-plugin: ## Build golangci-lint with retry-vet's checks, and test it
	cd test && go test -count=1 -timeout 30m -tags golangci -run '^TestGolangciPlugin$$' ./vet -golangci-version=$(GOLANGCI_LINT_VERSION)

soak: server ## Check 100,000 operations under faults, and memory and goroutines (11 minutes)
	cd test && go test -count=1 -timeout 60m -run '^TestSoak$$' -v ./history -soak=100000

bench: server ## Measure the generator, the engine and contention, each beside its peers (15 minutes)
	@mkdir -p bin
	{ go test -C test -timeout 60m -run '^$$' -bench . ./generator && \
	  go test -run '^$$' -bench . -benchmem ./kretry && \
	  go test -C test -timeout 60m -run '^$$' -bench . -benchtime 5x ./vet && \
	  go test -C test -timeout 60m -run '^$$' -bench . -benchtime 1x ./bench; } | tee bin/bench.txt

figures: ## Put the results of the last make bench into docs/performance.md and its chart
	cd test && go run ./cmd/benchreport ../bin/bench.txt ../docs

generate: ## Regenerate the example and the tests' wrappers
	hack/update-codegen.sh

verify: ## Fail if generated code is stale
	hack/verify-codegen.sh

lint: $(GOLANGCI_LINT) ## Run golangci-lint on every module
	$(call each,$(GOLANGCI_LINT) run --config $(CURDIR)/.golangci.yml ./...)

vet: ## Run go vet on every module
	$(call each,go vet -tags builtin ./...)

retry-vet: ## Run retry-vet on the examples
	go build -C vet -o ../bin/ ./cmd/retry-vet
	cd examples/crd && ../../bin/retry-vet ./...
	cd examples/kubebuilder && ../../bin/retry-vet ./...

tidy-check: ## Fail if a go.mod or go.sum is not tidy
	$(call each,go mod tidy -diff)

api-check: ## Fail if the public API breaks that of the last release
	hack/api.sh check

server:
	@cd test && if [ "$$(go list -f '{{.Stale}}' k8s.io/apiextensions-apiserver/pkg/apiserver 2>/dev/null)" != false ]; then \
		echo "The first build compiles a real API server and etcd, and takes several minutes. Later ones take seconds."; fi
	@cd test && go tool -n apiserver >/dev/null

$(GOLANGCI_LINT):
	GOBIN=$(dir $@) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
