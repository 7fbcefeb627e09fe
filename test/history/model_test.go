package history_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/anishathalye/porcupine"
)

// A register is a list of tokens that only grows: one Widget's spec or status.
type register struct {
	widget string
	status bool
}

type result int

const (
	succeeded result = iota
	failed
	unknown
)

// An operation appends its token to a register, or without one just observes it.
type operation struct {
	register     register
	token        string
	began, ended int64
	result       result
	// saw is the list in the answer to an append, or the one that mutate last saw.
	saw []string
}

var model = porcupine.Model{
	Init:  func() any { return []string(nil) },
	Equal: func(a, b any) bool { return slices.Equal(a.([]string), b.([]string)) },
	Step: func(state, input, _ any) (bool, any) {
		list, op := state.([]string), input.(operation)
		if op.token == "" {
			return slices.Equal(list, op.saw), list
		}
		// The answer to a shared write holds the tokens of later callers too.
		list = append(slices.Clone(list), op.token)
		return len(list) <= len(op.saw) && slices.Equal(list, op.saw[:len(list)]), list
	},
}

// check returns an error unless the operations on one register are linearizable.
// final is an observation made after them all.
//
// A definite failure is left out, so the history is illegal if its token shows
// up anywhere. An append of unknown outcome may take effect at any later time,
// once; final says whether it did, which spares porcupine the search.
func check(operations []operation, final operation) error {
	history := []porcupine.Operation{{Input: final, Call: final.began, Return: final.ended}}
	for _, op := range operations {
		if op.register != final.register || op.result == failed || op.result == unknown && !slices.Contains(final.saw, op.token) {
			continue
		}
		if op.result == unknown {
			op.ended, op.saw = math.MaxInt64, final.saw
		}
		history = append(history, porcupine.Operation{Input: op, Call: op.began, Return: op.ended})
	}
	if !porcupine.CheckOperations(model, history) {
		return fmt.Errorf("the history of %+v is not linearizable; it ends as %v, after %+v", final.register, final.saw, history[1:])
	}
	return nil
}

// checkCounter does the same for increments, which cannot be told apart.
func checkCounter(answers []int32, unknowns int, final int32) error {
	slices.Sort(answers)
	if n := len(answers); len(slices.Compact(slices.Clone(answers))) != n || n > 0 && answers[n-1] > final || int(final) < n || int(final) > n+unknowns {
		return fmt.Errorf("the scale is %d, after increments to %v and %d of unknown outcome", final, answers, unknowns)
	}
	return nil
}
