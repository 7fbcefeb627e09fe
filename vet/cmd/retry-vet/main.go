// Command retry-vet finds bugs in Kubernetes retry loops, and in the mutate
// functions that are given to retry-gen's methods.
//
//	retry-vet ./...
//	go vet -vettool="$(command -v retry-vet)" ./...
package main

import (
	"flag"
	"go/token"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/multichecker"

	"github.com/retry-gen/retry-gen/vet/internal/checks"
	"github.com/retry-gen/retry-gen/vet/internal/code"
)

func main() {
	var analyzers []*analysis.Analyzer
	for _, check := range checks.All {
		enabled := !check.Optional
		analyzer := check.Analyzer(func(pass *analysis.Pass, pos token.Pos) bool {
			return (enabled || isChosen(check.Name)) && !code.Silenced(pass, pos, checks.Linter)
		})
		if check.Optional {
			analyzer.Doc += " (off by default; add it with -" + check.Name + ".enable)"
			analyzer.Flags.BoolVar(&enabled, "enable", false, "run this check, which is off by default")
		}
		analyzers = append(analyzers, analyzer)
	}
	multichecker.Main(analyzers...)
}

// isChosen reports whether the driver's flag for a check, as in -wholestatus, asks for it by name.
func isChosen(check string) bool {
	value, ok := flag.Lookup(check).Value.(flag.Getter)
	return ok && value.Get() == true
}
