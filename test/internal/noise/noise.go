// Package noise says how far a measured ratio can be trusted.
package noise

import "math"

// student holds the two-sided 95% points of Student's t for 2, 3, … samples. The last
// one serves for more samples too, which errs on the wide side.
var student = []float64{12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26}

// A Ratio is an estimate and its 95% confidence interval.
type Ratio struct{ Mean, Low, High float64 }

// Estimate takes independent measurements of one ratio. It works on their logarithms,
// so that a half and a double cancel. With one sample, the interval holds every ratio.
func Estimate(samples []float64) Ratio {
	n := float64(len(samples))
	var mean, squares float64
	for _, sample := range samples {
		mean += math.Log(sample) / n
	}
	for _, sample := range samples {
		deviation := math.Log(sample) - mean
		squares += deviation * deviation
	}
	margin := math.Inf(1)
	if len(samples) > 1 {
		margin = student[min(len(samples)-2, len(student)-1)] * math.Sqrt(squares/(n-1)/n)
	}
	return Ratio{Mean: math.Exp(mean), Low: math.Exp(mean - margin), High: math.Exp(mean + margin)}
}
