// Package quiet silences the standard logger, which retry-gen does not use.
//
// gengo links golang.org/x/tools, whose newer versions log a line as they are
// initialised if the home directory cannot be written. That is before main runs.
// Go initialises this package first, because its import path sorts earlier.
package quiet

import (
	"io"
	"log"
)

func init() {
	log.SetOutput(io.Discard)
}
