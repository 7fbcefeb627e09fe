package checks_test

import (
	"path/filepath"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/retry-gen/retry-gen/vet/internal/checks"
)

func TestChecks(t *testing.T) {
	testdata, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, check := range checks.All {
		t.Run(check.Name, func(t *testing.T) {
			t.Parallel()
			analyzer := check.Analyzer(false)
			analysistest.RunWithSuggestedFixes(t, testdata, analyzer, "checks/"+check.Name)
		})
	}
}
