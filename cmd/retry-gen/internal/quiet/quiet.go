// Package quiet silences the standard logger, which retry-gen does not use.
//
// gengo links golang.org/x/tools. Some versions of that, such as v0.38, log a line
// as they are initialised if the home directory cannot be written: before main runs.
// Go initialises this package first, because its import path sorts earlier.
package quiet

import (
	"io"
	"log"
)

func init() {
	log.SetOutput(io.Discard)
}
