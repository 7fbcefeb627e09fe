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

	"github.com/retry-gen/retry-gen/vet/internal/command"
	"github.com/retry-gen/retry-gen/vet/internal/rewrite"
)

func main() {
	explain := flag.Bool("why", false, "change nothing; say for each loop whether it can be rewritten, or why not")
	line := command.Parse(os.Args[1:])
	isSet := func(name string) bool {
		value, _ := strconv.ParseBool(line.Value(name))
		return value
	}
	switch {
	case strings.HasSuffix(os.Args[len(os.Args)-1], ".cfg"):
		// The go command says itself whether to fix.
	case isSet("why"), isSet("json"), line.Value("c") != "":
		// The driver prints a report only if it does not apply the fixes.
		line.Flags = append(line.Flags, "-fix=false")
	default:
		line.Flags = slices.Insert(line.Flags, 0, "-fix")
	}
	line.Install()
	singlechecker.Main(rewrite.New(explain))
}
