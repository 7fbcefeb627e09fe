package generators

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/mod/module"
)

// Options are retry-gen's arguments, and the flags that [Options.AddFlags] describes.
// Relative paths start from the working directory.
type Options struct {
	// Clientsets are import paths, directories, or patterns that end in "...".
	Clientsets []string

	OutputDir, OutputPackage, HeaderFile    string
	Include, Exclude                        []string
	Writers, EditExpansions, Clean, Verbose bool

	// Only the parts of the policy whose flags were given are built into the output.
	initialInterval, maxInterval, maxElapsed time.Duration
	maxAttempts                              int
	given                                    func(flag string) bool
}

// AddFlags binds the options to flags, and must come before any other use of them.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.given = flags.Changed
	flags.StringVar(&o.OutputDir, "output-dir", "", "write a wrapper package into `DIR` instead of writing in place")
	flags.StringVar(&o.OutputPackage, "output-pkg", "", "the wrapper's import `PATH`, whose last element names the package (default: DIR's name)")
	flags.StringVar(&o.HeaderFile, "go-header-file", "", "start each file with the text in `FILE` (default: the clientset's licence header)")
	flags.StringSliceVar(&o.Include, "include", nil, "generate only for these `KINDS`: Widget, apps/v1.Deployment, apps/v1.*")
	flags.StringSliceVar(&o.Exclude, "exclude", nil, "do not generate for these `KINDS`")
	flags.BoolVar(&o.Writers, "writers", false, "also generate a writer for each kind, which joins its client to a lister")
	flags.BoolVar(&o.EditExpansions, "edit-expansions", false, "embed the methods in hand-written expansions that lack them, and list those files")
	flags.DurationVar(&o.initialInterval, "initial-interval", 10*time.Millisecond, "the shortest backoff interval")
	flags.DurationVar(&o.maxInterval, "max-interval", time.Second, "the longest backoff interval")
	flags.DurationVar(&o.maxElapsed, "max-elapsed", 30*time.Second, "give up after this long, or never if 0")
	flags.IntVar(&o.maxAttempts, "max-attempts", 0, "give up after `N` attempts, or never if 0 (default 0)")
	flags.BoolVar(&o.Clean, "clean", false, "remove retry-gen's files and restore client-gen's")
	flags.BoolVarP(&o.Verbose, "verbose", "v", false, "list the files that change, and the kinds and methods passed over")
}

// complete refuses options that cannot work. If only one interval was given, it
// moves the other as far as needed to keep them in order.
func (o *Options) complete() error {
	var errs []error
	refuse := func(broken bool, format string, args ...any) {
		if broken {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	wrapper := o.OutputDir != ""
	refuse(len(o.Clientsets) == 0 && (!wrapper || !o.Clean), "no clientset is named; give its package or directory, or see --help")
	refuse(slices.Contains(o.Clientsets, ""), "an argument is empty; name a clientset's package or directory")
	refuse(wrapper && o.EditExpansions, "--edit-expansions changes a clientset in place, which a wrapper never does; drop it, or drop --output-dir")
	refuse(!wrapper && o.OutputPackage != "", "--output-pkg names a wrapper's package; add --output-dir, or drop it")
	if o.OutputPackage != "" {
		err := module.CheckImportPath(o.OutputPackage)
		refuse(err != nil, "--output-pkg: %w; give the import path of --output-dir", err)
	}
	refuse(o.Clean && len(o.Include)+len(o.Exclude) > 0,
		"--clean removes the methods of every kind; drop --include and --exclude, or drop --clean to remove only those of unselected kinds")

	refuse(o.initialInterval <= 0, "--initial-interval is %v; it must be above zero", o.initialInterval)
	refuse(o.maxInterval <= 0, "--max-interval is %v; it must be above zero", o.maxInterval)
	if !o.given("max-interval") {
		o.maxInterval = max(o.initialInterval, o.maxInterval)
	} else if !o.given("initial-interval") {
		o.initialInterval = min(o.initialInterval, o.maxInterval)
	}
	refuse(o.maxInterval > 0 && o.initialInterval > o.maxInterval,
		"--initial-interval %v is longer than --max-interval %v; shorten the one or lengthen the other", o.initialInterval, o.maxInterval)
	refuse(o.maxElapsed < 0, "--max-elapsed is %v; give a time above zero, or 0 for no limit", o.maxElapsed)
	// The output must compile where an int has 32 bits.
	refuse(o.maxAttempts < 0 || o.maxAttempts > math.MaxInt32,
		"--max-attempts is %d; give a number from 1 to %d, or 0 for no limit", o.maxAttempts, math.MaxInt32)
	return errors.Join(errs...)
}
