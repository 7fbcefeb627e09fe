#!/usr/bin/env bash
# Regenerates examples/crd the way most CRD projects do, with kube_codegen.sh
# and then retry-gen, and the wrapper for client-go that the tests use.
set -o errexit -o nounset -o pipefail

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)"
cd "${root}/examples/crd"

# kube_codegen.sh installs its generators; keep them out of the user's GOBIN.
export GOBIN="${root}/bin"
go mod download k8s.io/code-generator
# shellcheck source=/dev/null
source "$(go list -m -f '{{.Dir}}' k8s.io/code-generator)/kube_codegen.sh"

kube::codegen::gen_helpers --boilerplate hack/boilerplate.go.txt pkg/apis

kube::codegen::gen_client \
  --with-watch \
  --boilerplate hack/boilerplate.go.txt \
  --output-dir pkg/generated \
  --output-pkg "$(go list -m)/pkg/generated" \
  pkg/apis

go tool controller-gen crd paths=./pkg/apis/... output:crd:dir=config/crd
controller_gen="$(go tool -n controller-gen)"
(cd ../kubebuilder && "${controller_gen}" rbac:roleName=manager-role paths=./internal/...)

go tool retry-gen --writers ./pkg/generated/clientset/versioned

cd "${root}/test"
go generate ./internal/wrapped
