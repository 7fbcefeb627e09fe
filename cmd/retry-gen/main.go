// Command retry-gen gives typed Kubernetes clientsets methods that update an
// object and retry on conflict. Run it with --help for its flags.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	_ "github.com/retry-gen/retry-gen/cmd/retry-gen/internal/quiet"
	"github.com/retry-gen/retry-gen/generators"
	"github.com/retry-gen/retry-gen/internal/problem"
)

const (
	exitOK    = 0
	exitStale = 1
	exitError = 2
)

const firstInPlace = `note: the clientset's interfaces have gained methods. That affects other code:
  - they bypass a decorator that embeds an interface and overrides Update, such as a dry-run guard
  - mocks and other implementations do not compile until they have them too
  - whoever imports the clientset depends on retry-gen's module
  To avoid all three, undo this with --clean, and write a wrapper with --output-dir DIR.`

func main() {
	status, err := run(context.Background(), os.Args[1:])
	if err != nil {
		log(err.Error())
		status = exitError
	}
	os.Exit(status)
}

func run(ctx context.Context, args []string) (status int, err error) {
	cmd, err := parseFlags(args)
	switch {
	case err != nil:
		return exitError, err
	case cmd.help:
		return succeed(cmd.usage)
	case cmd.version:
		return succeed("retry-gen " + version())
	}

	result, err := generators.Generate(ctx, cmd.options)
	if err != nil {
		return exitError, err
	}
	if cmd.verbose {
		log(result.Notes...)
	}
	for _, warning := range result.Warnings {
		log("warning: " + warning)
	}

	if stale := len(result.Write) + len(result.Remove); cmd.verify && stale > 0 {
		err := result.Diff(os.Stdout)
		log(fmt.Sprintf("retry-gen: %s out of date; run it again without --verify", count(stale, "file is", "files are")))
		return exitStale, err
	}
	if err := result.Apply(); err != nil {
		return exitError, err
	}
	if cmd.verbose {
		log(listFiles("wrote", result.Write)...)
		log(listFiles("removed", result.Remove)...)
	}
	if result.FirstInPlace {
		log(firstInPlace)
	}
	return succeed(append(listFiles("edited", result.Edit), "retry-gen: "+summary(result, cmd.options.Clean))...)
}

// succeed prints the last lines of a successful run.
func succeed(lines ...string) (status int, err error) {
	_, err = fmt.Println(strings.Join(lines, "\n"))
	return exitOK, err
}

func log(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(os.Stderr, line)
	}
}

func listFiles(verb string, paths []string) []string {
	var lines []string
	for _, path := range paths {
		lines = append(lines, verb+" "+problem.Path(path))
	}
	return lines
}

func summary(result *generators.Result, clean bool) string {
	var done []string
	if n := len(result.Write); n > 0 && clean {
		done = append(done, "restored "+count(n, "file", "files"))
	} else if n > 0 {
		done = append(done, "wrote "+count(n, "file", "files"))
	}
	if n := len(result.Remove); n > 0 {
		done = append(done, "removed "+count(n, "file", "files"))
	}
	switch {
	case clean && done == nil:
		return "nothing to remove"
	case clean:
		return strings.Join(done, ", ")
	case done == nil:
		done = []string{"up to date"}
	}
	generated := count(result.Methods, "method", "methods") + " on " + count(result.Kinds, "kind", "kinds")
	if result.Writers > 0 {
		generated += ", " + count(result.Writers, "writer", "writers")
	}
	return fmt.Sprintf("%s (%s)", strings.Join(done, ", "), generated)
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// version is that of the module which the go command built this program from.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(unknown)"
	}
	return cmp.Or(cmp.Or(info.Main.Replace, &info.Main).Version, "(devel)")
}
