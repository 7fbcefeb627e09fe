// Package golangci registers retry-vet's checks as the golangci-lint module
// plugin "retryvet".
package golangci

import (
	"fmt"
	"slices"
	"strings"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/retry-gen/retry-gen/vet/internal/checks"
)

func init() { register.Plugin(checks.Linter, newPlugin) }

// plugin is the linter's settings in .golangci.yml: names of checks.
type plugin struct {
	Disable []string `json:"disable"`
}

func newPlugin(settings any) (register.LinterPlugin, error) {
	p, err := register.DecodeSettings[plugin](settings)
	if err != nil {
		return nil, fmt.Errorf("%w; the one setting is disable, a list of checks", err)
	}
	var known []string
	for _, check := range checks.All {
		known = append(known, check.Name)
	}
	for _, name := range p.Disable {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no check %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return p, nil
}

func (p plugin) BuildAnalyzers() ([]*analysis.Analyzer, error) {
	var analyzers []*analysis.Analyzer
	for _, check := range checks.All {
		if !slices.Contains(p.Disable, check.Name) {
			// golangci-lint applies //nolint itself, and reports one that silences nothing.
			analyzers = append(analyzers, check.Analyzer(false))
		}
	}
	return analyzers, nil
}

func (plugin) GetLoadMode() string { return register.LoadModeTypesInfo }
