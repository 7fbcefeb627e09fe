// Command retry-fix rewrites sound retry.RetryOnConflict loops to retry-gen's methods.
//
//	retry-fix ./...        rewrite the files
//	retry-fix -diff ./...  print the changes instead
//	retry-fix -why ./...   say for each loop whether it can be rewritten, or why not
//	go fix -fixtool="$(command -v retry-fix)" ./...
package main

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/retry-gen/retry-gen/vet/internal/rewrite"
)

func main() {
	var explain bool
	flag.BoolFunc("why", "change nothing; say for each loop whether it can be rewritten, or why not", func(value string) (err error) {
		if explain, err = strconv.ParseBool(value); explain {
			// The driver prints diagnostics only if it does not apply their fixes.
			return flag.Set("fix", "false")
		}
		return err
	})
	// The go command passes a .cfg file, and says itself whether to fix.
	if !strings.HasSuffix(os.Args[len(os.Args)-1], ".cfg") {
		os.Args = slices.Insert(os.Args, 1, "-fix")
	}
	singlechecker.Main(rewrite.New(&explain))
}
