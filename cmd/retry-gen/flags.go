package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retry-gen/retry-gen/generators"
)

const usageFormat = `retry-gen gives a typed Kubernetes clientset UpdateWithRetry, UpdateStatusWithRetry,
CreateOrUpdateWithRetry and their like for subresources.

Usage:
  retry-gen [flags] CLIENTSET...

CLIENTSET is the import path or the directory of a package that client-gen wrote.
A pattern such as ./... stands for every clientset below.

Examples:
  # Add the methods to your own clientset and its fake, after client-gen has run.
  retry-gen ./pkg/generated/clientset/versioned

  # Wrap a clientset that you do not own: kube.New(cs).CoreV1().ConfigMaps(ns)...
  retry-gen --output-dir kube --include 'core/v1.*,apps/v1.Deployment' k8s.io/client-go/kubernetes

  # Leave a kind out, and build in a policy.
  retry-gen --exclude Event --max-attempts 8 --max-elapsed 10s ./pkg/generated/clientset/versioned

Flags:
%s
Exit status: 0 on success, 1 if --verify found a difference, 2 on any error.`

// A command is a parsed command line.
type command struct {
	options               generators.Options
	verify, version, help bool
	usage                 string
}

func parseFlags(args []string) (*command, error) {
	cmd := &command{}
	flags := pflag.NewFlagSet("retry-gen", pflag.ContinueOnError)
	flags.SortFlags = false

	cmd.options.AddFlags(flags)
	flags.BoolVar(&cmd.verify, "verify", false, "write nothing; print a diff and exit 1 if a file is changed, missing or orphaned")
	flags.BoolVar(&cmd.version, "version", false, "print the version")
	flags.BoolVarP(&cmd.help, "help", "h", false, "print this text")

	if err := flags.Parse(args); err != nil {
		return nil, fmt.Errorf("%w; see --help", err)
	}
	cmd.usage = fmt.Sprintf(usageFormat, flags.FlagUsagesWrapped(100))
	cmd.options.Clientsets = flags.Args()
	return cmd, cmd.check(flags)
}

// check refuses a command line that parses, but would do something other than was meant.
func (c *command) check(flags *pflag.FlagSet) error {
	var errs []error
	// They exit 0, which a script would take for a successful run.
	if (c.help || c.version) && flags.NArg() > 0 {
		errs = append(errs, errors.New("--help (-h) and --version take no clientset or file; give them alone, or drop them"))
	}
	if c.verify && c.options.Clean {
		errs = append(errs, errors.New("--verify and --clean do not go together; give one of them"))
	}
	// With $DIR unset, --output-dir "$DIR" would write in place, and
	// --output-dir $DIR --verify would write into a directory called --verify.
	flags.Visit(func(flag *pflag.Flag) {
		value := strings.Trim(flag.Value.String(), `[]" `) // A list is in brackets.
		if value == "" {
			errs = append(errs, fmt.Errorf("--%s is empty; give it a value, or drop it", flag.Name))
		} else if strings.HasPrefix(value, "-") && strings.HasPrefix(flag.Value.Type(), "string") {
			errs = append(errs, fmt.Errorf("--%s is followed by %s, which looks like a flag; give it a value, or drop it", flag.Name, value))
		}
	})
	return errors.Join(errs...)
}
