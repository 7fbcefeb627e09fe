// Package crd is a small CRD project that uses retry-gen. "go generate ." writes
// the same files as hack/update-codegen.sh in the repository's root.
package crd

//go:generate go tool deepcopy-gen --go-header-file hack/boilerplate.go.txt --output-file zz_generated.deepcopy.go ./pkg/apis/...
//go:generate go tool client-gen --go-header-file hack/boilerplate.go.txt --clientset-name versioned --input-base github.com/retry-gen/retry-gen/examples/crd/pkg/apis --input example/v1,network/v1 --output-dir pkg/generated/clientset --output-pkg github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset
//go:generate go tool retry-gen --writers ./pkg/generated/clientset/versioned
//go:generate go tool lister-gen --go-header-file hack/boilerplate.go.txt --output-dir pkg/generated/listers --output-pkg github.com/retry-gen/retry-gen/examples/crd/pkg/generated/listers ./pkg/apis/...
//go:generate go tool informer-gen --go-header-file hack/boilerplate.go.txt --output-dir pkg/generated/informers --output-pkg github.com/retry-gen/retry-gen/examples/crd/pkg/generated/informers --versioned-clientset-package github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned --listers-package github.com/retry-gen/retry-gen/examples/crd/pkg/generated/listers ./pkg/apis/...
//go:generate go tool controller-gen crd paths=./pkg/apis/... output:crd:dir=config/crd
