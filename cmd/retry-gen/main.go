// Command retry-gen gives typed Kubernetes clientsets methods that update an
// object and retry on conflict. Run it with --help for its flags.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	_ "github.com/retry-gen/retry-gen/cmd/retry-gen/internal/quiet"
	"github.com/retry-gen/retry-gen/generators"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/tree"
)

const (
	exitStale = 1
	exitError = 2
)

var errStale = errors.New("out of date; run it again without --verify")

const firstInPlace = `note: the clientset's interfaces have gained methods. That affects other code:
  - they bypass a decorator that embeds an interface and overrides Update, such as a dry-run guard
  - mocks and other implementations do not compile until they have them too
  - whoever imports the clientset depends on retry-gen's module
  To avoid all three, undo this with --clean, and write a wrapper with --output-dir DIR.`

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, err)
	if errors.Is(err, errStale) {
		os.Exit(exitStale)
	}
	os.Exit(exitError)
}

func run(args []string) error {
	cmd, err := parseFlags(args)
	switch {
	case err != nil:
	case cmd.help:
		_, err = fmt.Println(cmd.usage)
	case cmd.version:
		_, err = fmt.Println("retry-gen", version())
	default:
		err = cmd.generate()
	}
	return err
}

func (c *command) generate() error {
	result, err := generators.Generate(c.options)
	if err != nil {
		return err
	}
	if c.verbose {
		for _, note := range result.Notes {
			fmt.Fprintln(os.Stderr, note)
		}
	}
	for _, warning := range result.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	if c.verify && len(result.Changes) > 0 {
		fmt.Print(tree.Diff(result.Changes))
		return fmt.Errorf("retry-gen: %s %w", countFiles(len(result.Changes)), errStale)
	}
	if err := tree.Apply(result.Changes); err != nil {
		return err
	}
	if result.FirstInPlace {
		fmt.Fprintln(os.Stderr, firstInPlace)
	}
	for _, file := range result.Changes {
		if file.IsEdited {
			fmt.Println("edited", problem.Path(file.Path))
		} else if c.verbose {
			fmt.Println("changed", problem.Path(file.Path))
		}
	}
	_, err = fmt.Println("retry-gen:", countFiles(len(result.Changes)), "changed")
	return err
}

func countFiles(n int) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprint(n, " files")
}

// version is that of the module which the go command built this program from.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(unknown)"
	}
	return cmp.Or(cmp.Or(info.Main.Replace, &info.Main).Version, "(devel)")
}
