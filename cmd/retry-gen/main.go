// Command retry-gen gives typed Kubernetes clientsets methods that update an
// object and retry on conflict. Run it with --help for its flags.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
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
	os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	out := &console{stdout: stdout, stderr: stderr}
	status, err := execute(ctx, args, out)
	if err == nil {
		err = out.err
	}
	if err != nil {
		out.log(err.Error())
		return exitError
	}
	return status
}

func execute(ctx context.Context, args []string, out *console) (int, error) {
	cmd, err := parseFlags(args)
	switch {
	case err != nil:
		return exitError, err
	case cmd.help:
		out.print(cmd.usage)
		return exitOK, nil
	case cmd.version:
		out.print("retry-gen " + version())
		return exitOK, nil
	}

	result, err := generators.Generate(ctx, cmd.options)
	if err != nil {
		return exitError, err
	}
	if cmd.verbose {
		for _, note := range result.Notes {
			out.log(note)
		}
	}
	for _, warning := range result.Warnings {
		out.log("warning: " + warning)
	}

	if stale := len(result.Write) + len(result.Remove); cmd.verify && stale > 0 {
		err := result.Diff(out.stdout)
		out.log(fmt.Sprintf("retry-gen: %s out of date; run it again without --verify", count(stale, "file is", "files are")))
		return exitStale, err
	}
	if err := result.Apply(); err != nil {
		return exitError, err
	}
	if cmd.verbose {
		for _, path := range result.Write {
			out.log("wrote " + problem.Path(path))
		}
		for _, path := range result.Remove {
			out.log("removed " + problem.Path(path))
		}
	}
	for _, path := range result.Edit {
		out.print("edited " + problem.Path(path))
	}
	if result.FirstInPlace {
		out.log(firstInPlace)
	}
	out.print("retry-gen: " + summary(result, cmd.options.Clean))
	return exitOK, nil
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

// A console prints lines, and remembers if the standard output failed.
type console struct {
	stdout, stderr io.Writer
	err            error
}

func (c *console) print(line string) {
	if _, err := fmt.Fprintln(c.stdout, line); err != nil {
		c.err = err
	}
}

func (c *console) log(line string) {
	_, _ = fmt.Fprintln(c.stderr, line) // There is nowhere left to report a failure.
}
