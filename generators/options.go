package generators

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/mod/module"
)

// Options are retry-gen's arguments and flags, and errors call them so.
// Relative paths start from the working directory.
type Options struct {
	// Clientsets are import paths, directories, or patterns that end in "...".
	Clientsets []string
	// OutputDir, if set, gets a wrapper package; otherwise methods are written
	// in place. OutputPackage is its import path, which gives it its name.
	OutputDir, OutputPackage string
	// HeaderFile replaces the licence header that the clientset carries.
	HeaderFile string
	// Include and Exclude select kinds: "Widget", "apps/v1.Deployment", "apps/v1.*".
	Include, Exclude []string
	// Writers also generates a writer for each kind, which joins its client to a lister.
	Writers bool
	// EditExpansions allows a run in place to embed the generated interfaces in
	// hand-written expansions. Without it, one that lacks them is an error.
	EditExpansions bool
	// Clean removes earlier output and generates nothing.
	Clean bool

	// The policy to build into the output. Nil leaves the runtime's default.
	InitialInterval, MaxInterval, MaxElapsed *time.Duration
	MaxAttempts                              *int
}

// The runtime's defaults, which complete a pair of which one half was given.
const (
	defaultInitialInterval = 10 * time.Millisecond
	defaultMaxInterval     = time.Second
)

func (o *Options) validate() error {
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

	if d := o.InitialInterval; d != nil {
		refuse(*d <= 0, "--initial-interval is %v; it must be above zero", *d)
	}
	if d := o.MaxInterval; d != nil {
		refuse(*d <= 0, "--max-interval is %v; it must be above zero", *d)
	}
	if initial, limit := o.InitialInterval, o.MaxInterval; initial != nil && limit != nil {
		refuse(*limit > 0 && *initial > *limit, "--initial-interval %v is longer than --max-interval %v; shorten the one or lengthen the other", *initial, *limit)
	}
	if d := o.MaxElapsed; d != nil {
		refuse(*d < 0, "--max-elapsed is %v; give a time above zero, or 0 for no limit", *d)
	}
	if n := o.MaxAttempts; n != nil {
		// The output must compile where an int has 32 bits.
		refuse(*n < 0 || *n > math.MaxInt32, "--max-attempts is %d; give a number from 1 to %d, or 0 for no limit", *n, math.MaxInt32)
	}
	return errors.Join(errs...)
}

// intervals returns the arguments of kretry.WithInterval, if a flag asks for it.
func (o *Options) intervals() (initial, limit time.Duration, ok bool) {
	switch {
	case o.InitialInterval != nil && o.MaxInterval != nil:
		return *o.InitialInterval, *o.MaxInterval, true
	case o.InitialInterval != nil:
		return *o.InitialInterval, max(*o.InitialInterval, defaultMaxInterval), true
	case o.MaxInterval != nil:
		return min(*o.MaxInterval, defaultInitialInterval), *o.MaxInterval, true
	}
	return 0, 0, false
}

// inPlaceDefaults names the variable that holds the built-in policy, or is "" if there is none.
func (o *Options) inPlaceDefaults() string {
	if o.InitialInterval == nil && o.MaxInterval == nil && o.MaxElapsed == nil && o.MaxAttempts == nil {
		return ""
	}
	return "retryDefaults"
}
