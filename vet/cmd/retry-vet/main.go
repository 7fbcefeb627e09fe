// Command retry-vet finds bugs in Kubernetes retry loops, and in the mutate
// functions that are given to retry-gen's methods.
//
//	retry-vet ./...
//	go vet -vettool="$(command -v retry-vet)" ./...
package main

import (
	"os"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/multichecker"

	"github.com/retry-gen/retry-gen/vet/internal/checks"
	"github.com/retry-gen/retry-gen/vet/internal/command"
)

func main() {
	var analyzers []*analysis.Analyzer
	for _, check := range checks.All {
		analyzers = append(analyzers, check.Analyzer(true))
	}
	command.Parse(os.Args[1:]).Install()
	multichecker.Main(analyzers...)
}
