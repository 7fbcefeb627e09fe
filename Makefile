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

# The lint runs go vet, so the tests need not.
GO_TEST := go test -vet=off -count=1 -timeout 30m
ROOT := github.com/retry-gen/retry-gen
# Naming only the packages that have tests keeps -race from compiling the API server again.
TESTED = $$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...)

# Each of these compiles or type-checks a set of dependencies that no other test needs.
SLOW_TESTS := Install|BuildsForOtherSystems|AdoptionRaisesNoKubernetesRequirement
SLOW_TESTS := ^Test($(SLOW_TESTS)|ClientGenAgrees|RealClientsets|UniverseMatchesGengo|Tutorial)$$

.PHONY: help demo test test-builtin test-slow test-plugin soak bench figures generate verify lint retry-vet tidy-check server

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: server ## Generate the example, then race RetryOnConflict and UpdateWithRetry on a real API server
	cd examples/crd && go generate . && go build -o ../../bin/ ./cmd/contend
	cd test && go tool apiserver -crds ../examples/crd/config/crd -- ../bin/contend

# The runtime and the adapters run on both ends of the supported range, but under
# the race detector only on the newest, so Kubernetes is compiled for it once.
test: server ## Run every module's tests, but for the slow ones
	@echo "== on the oldest Kubernetes"
	$(GO_TEST) ./...
	for module in adapters/*; do (cd $$module && $(GO_TEST) ./...) || exit 1; done
	@echo "== on the newest Kubernetes"
	cd test && $(GO_TEST) $(RACE) -skip '$(SLOW_TESTS)' $(ROOT)/kretry/... $(ROOT)/adapters/... $(ROOT)/examples/crd/pkg/... $(TESTED)
	@echo "== vet"
	cd vet && $(GO_TEST) $(RACE) ./...

test-builtin: server ## Test built-in kinds on the kube-apiserver in the directory KUBEBUILDER_ASSETS
	cd test && $(GO_TEST) $(RACE) -tags builtin ./builtin ./controllerruntime
	cd test && $(GO_TEST) $(RACE) -tags builtin -run Webhook ./history
	cd test && $(GO_TEST) -tags builtin ./fakes

test-slow: verify test-plugin demo ## Run the checks that are slow and rarely break: installs, other tools and versions, the demo
	cd test && $(GO_TEST) -run '$(SLOW_TESTS)' ./generator ./docs/tutorial

test-plugin: ## Build golangci-lint with retry-vet's checks, and test it
	cd test && $(GO_TEST) -tags golangci -run '^TestGolangciPlugin$$' ./vet -golangci-version=$(GOLANGCI_LINT_VERSION)

soak: server ## Check 100,000 operations under faults, and memory and goroutines (17 minutes)
	cd test && go test -count=1 -timeout 60m -run '^TestSoak$$' -v ./history -soak=100000

bench: server ## Measure calls, the generator and retry-vet beside their peers; needs KUBEBUILDER_ASSETS (10 minutes)
	@mkdir -p bin
	{ go test -C test -timeout 60m -run '^$$' -bench . -benchtime 1x ./bench && \
	  go test -p 1 -run '^$$' -bench . -benchtime 500ms -count 5 ./kretry ./kretry/internal/change && \
	  go test -C test -timeout 60m -run '^$$' -bench 'Example|ClientGo' -benchtime 1x ./generator && \
	  go test -C test -timeout 60m -run '^$$' -bench Vet/example -benchtime 1x -count 3 ./vet; } | tee bin/bench.txt

figures: ## Put the results of the last make bench into docs/performance.md and its chart
	cd test && go run ./cmd/benchreport ../bin/bench.txt ../docs

generate: ## Regenerate the example and the tests' wrappers
	hack/update-codegen.sh

verify: ## Fail if any generator would change a file
	hack/verify-codegen.sh

lint: $(GOLANGCI_LINT) ## Type-check, vet and lint every module
	$(call each,$(GOLANGCI_LINT) run --config $(CURDIR)/.golangci.yml ./...)

retry-vet: ## Run retry-vet on the examples
	go build -C vet -o ../bin/ ./cmd/retry-vet
	cd examples/crd && ../../bin/retry-vet ./...
	cd examples/kubebuilder && ../../bin/retry-vet ./...

tidy-check: ## Fail if a go.mod or go.sum is not tidy
	$(call each,go mod tidy -diff)

server:
	@cd test && if [ "$$(go list -f '{{.Stale}}' k8s.io/apiextensions-apiserver/pkg/apiserver 2>/dev/null)" != false ]; then \
		echo "The first build compiles a real API server and etcd, and takes several minutes. Later ones take seconds."; fi
	@cd test && go tool -n apiserver >/dev/null

$(GOLANGCI_LINT):
	GOBIN=$(dir $@) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
