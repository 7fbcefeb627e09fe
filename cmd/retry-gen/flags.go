package main

import (
	"errors"
	"fmt"
	"io"
	"time"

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

  # Also write NewWidgetWriter(client, lister) and its like, for reconcilers.
  retry-gen --writers ./...

  # Leave a kind out, and build in a policy.
  retry-gen --exclude Event --max-attempts 8 --max-elapsed 10s ./pkg/generated/clientset/versioned

  # In CI: fail if the output is out of date.
  retry-gen --verify ./pkg/generated/clientset/versioned

  # Give back the tree as client-gen wrote it.
  retry-gen --clean ./pkg/generated/clientset/versioned

Flags:
%s
Exit status: 0 on success, 1 if --verify found a difference, 2 on any error.`

// A command is a parsed command line.
type command struct {
	options                        generators.Options
	verify, verbose, version, help bool
	usage                          string
}

func parseFlags(args []string) (*command, error) {
	cmd := &command{}
	opts := &cmd.options
	flags := pflag.NewFlagSet("retry-gen", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)

	flags.StringVar(&opts.OutputDir, "output-dir", "", "write a wrapper package into `DIR` instead of writing in place")
	flags.StringVar(&opts.OutputPackage, "output-pkg", "", "the wrapper's import `PATH`, whose last element names the package (default: DIR's name)")
	flags.StringVar(&opts.HeaderFile, "go-header-file", "", "start each file with the text in `FILE` (default: the clientset's licence header)")
	flags.StringSliceVar(&opts.Include, "include", nil, "generate only for these `KINDS`: Widget, apps/v1.Deployment, apps/v1.*")
	flags.StringSliceVar(&opts.Exclude, "exclude", nil, "do not generate for these `KINDS`")
	flags.BoolVar(&opts.Writers, "writers", false, "also generate a writer for each kind, which joins its client to a lister")
	flags.BoolVar(&opts.EditExpansions, "edit-expansions", false, "embed the methods in hand-written expansions that lack them, and list those files")
	flags.Var(duration{&opts.InitialInterval}, "initial-interval", "the shortest backoff interval (default 10ms)")
	flags.Var(duration{&opts.MaxInterval}, "max-interval", "the longest backoff interval (default 1s)")
	flags.Var(duration{&opts.MaxElapsed}, "max-elapsed", "give up after this long, or never if 0 (default 30s)")
	maxAttempts := flags.Int("max-attempts", 0, "give up after `N` attempts, or never if 0 (default 0)")
	flags.BoolVar(&cmd.verify, "verify", false, "write nothing; print a diff and exit 1 if a file is changed, missing or orphaned")
	flags.BoolVar(&opts.Clean, "clean", false, "remove retry-gen's files and restore client-gen's")
	flags.BoolVarP(&cmd.verbose, "verbose", "v", false, "list the files that change, and the kinds and methods passed over")
	flags.BoolVar(&cmd.version, "version", false, "print the version")
	flags.BoolVarP(&cmd.help, "help", "h", false, "print this text")

	if err := flags.Parse(args); err != nil {
		return nil, explainFlagError(flags, args, err)
	}
	cmd.usage = fmt.Sprintf(usageFormat, flags.FlagUsagesWrapped(100))
	opts.Clientsets = flags.Args()
	if flags.Changed("max-attempts") {
		opts.MaxAttempts = maxAttempts
	}
	return cmd, cmd.checkMistakes(flags, args)
}

// A duration is a flag that leaves its target nil unless it is given.
type duration struct {
	target **time.Duration
}

func (d duration) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("write a number and its unit, such as 500ms, 30s or 2m")
	}
	*d.target = &value
	return nil
}

func (d duration) String() string {
	if *d.target == nil {
		return ""
	}
	return (*d.target).String()
}

func (duration) Type() string { return "duration" }
