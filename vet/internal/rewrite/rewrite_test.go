package rewrite_test

import (
	"path/filepath"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/retry-gen/retry-gen/vet/internal/rewrite"
)

// TestVerdicts covers each reason to leave a loop alone, and loops that come close
// to one. The rewrites themselves are compiled and run in test/vet, at the top of
// the repository.
func TestVerdicts(t *testing.T) {
	testdata, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	explain := true
	analysistest.Run(t, testdata, rewrite.New(&explain), "fix/refused", "fix/accepted", "fix/ownmock", "fix/patchmock", "fix/packagemock", "fix/sharedmock")
}
