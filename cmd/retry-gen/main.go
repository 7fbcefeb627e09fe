// Command retry-gen gives typed Kubernetes clientsets methods that update an
// object and retry on conflict. Run it with --help for its flags.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/retry-gen/retry-gen/generators"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/tree"
)

const (
	exitStale = 1
	exitError = 2
)

var errStale = errors.New("retry-gen: the output is out of date; run it again without --verify")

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
	changes, messages, err := generators.Generate(c.options)
	if err != nil {
		return err
	}
	for _, message := range messages {
		fmt.Fprintln(os.Stderr, message)
	}
	if c.verify && len(changes) > 0 {
		fmt.Print(tree.Diff(changes))
		return errStale
	}
	if err := tree.Apply(changes); err != nil {
		return err
	}
	for _, file := range changes {
		if file.IsEdited {
			fmt.Println("edited", problem.Path(file.Path))
		} else if c.options.Verbose {
			fmt.Println("changed", problem.Path(file.Path))
		}
	}
	_, err = fmt.Println("retry-gen: files changed:", len(changes))
	return err
}

// version is that of the module which the go command built this program from.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(unknown)"
	}
	return cmp.Or(cmp.Or(info.Main.Replace, &info.Main).Version, "(devel)")
}
