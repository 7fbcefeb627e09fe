package noise_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/noise"
)

func TestEstimate(t *testing.T) {
	for want, samples := range map[string][]float64{
		"{3.00 0.00 +Inf}": {3},
		"{2.00 2.00 2.00}": {2, 2},
		// The logarithms have a deviation of ln 2, so the margin is 2 to the power of 4.30/√3.
		"{1.00 0.18 5.59}": {0.5, 1, 2},
		"{1.00 0.70 1.43}": slices.Repeat([]float64{0.5, 2}, 10),
	} {
		if got := fmt.Sprintf("%.2f", noise.Estimate(samples)); got != want {
			t.Errorf("%v: got %s, want %s", samples, got, want)
		}
	}
}
