package history_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/anishathalye/porcupine"
)

// A register is a list of tokens that grows until its Widget is deleted: the spec's or the status's.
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

// An operation appends its token to a register, or without one observes or deletes it.
type operation struct {
	register     register
	token        string
	deletes      bool
	began, ended int64
	result       result
	// saw is the list in the answer to an append, or the one that mutate or a check last saw.
	saw []string
}

var model = porcupine.Model{
	Init:  func() any { return []string(nil) },
	Equal: func(a, b any) bool { return slices.Equal(a.([]string), b.([]string)) },
	Step: func(state, input, _ any) (bool, any) {
		list, op := state.([]string), input.(operation)
		switch {
		case op.deletes && slices.Equal(list, op.saw):
			return true, []string(nil)
		case op.deletes:
			return op.result == unknown, list
		case op.token == "":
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
// up anywhere. A write of unknown outcome may take effect at any later time, once.
// An append did so exactly if somebody saw its token, since no delete may remove a
// token unseen. That spares porcupine the search.
func check(operations []operation, final operation) error {
	operations = slices.DeleteFunc(append([]operation{final}, operations...), func(op operation) bool {
		return op.register != final.register || op.result == failed
	})
	var history []porcupine.Operation
	for _, op := range operations {
		if op.result == unknown {
			op.ended = math.MaxInt64
		}
		if op.result == unknown && !op.deletes {
			witness := slices.IndexFunc(operations, func(other operation) bool {
				return (other.result == succeeded || other.deletes) && slices.Contains(other.saw, op.token)
			})
			if witness < 0 {
				continue
			}
			op.saw = operations[witness].saw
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
