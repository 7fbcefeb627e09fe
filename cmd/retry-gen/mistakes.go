package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// otherToolsFlags says what to write for the flags of client-gen and kube_codegen.sh.
var otherToolsFlags = map[string]string{
	"--boilerplate":    "write --go-header-file",
	"--header-file":    "write --go-header-file",
	"--output-package": "write --output-pkg",
	"--output-base":    "write --output-dir",
	"--output":         "write --output-dir",
	"-o":               "write --output-dir",
	"--verify-only":    "write --verify",
	"--dry-run":        "write --verify",
	"--v":              "write -v, with no level",
	"--input":          "name the clientset as an argument",
	"--input-dirs":     "name the clientset as an argument",
}

var (
	switchValue = regexp.MustCompile(`^(?i:\d+|true|false|yes|no|on|off)$`)
	kindPattern = regexp.MustCompile(`^([\w.-]+/v\w+\.)?[A-Z*][\w*]*,?$`)
)

// explainFlagError words an error of pflag's, with the flag that was meant if there is one.
func explainFlagError(flags *pflag.FlagSet, args []string, err error) error {
	for _, arg := range args {
		name, _, hasValue := strings.Cut(arg, "=")
		if remedy, ok := otherToolsFlags[name]; ok {
			return fmt.Errorf("%s is not a flag of retry-gen; %s", name, remedy)
		}
		if strings.HasPrefix(name, "-") && flags.Lookup(name[1:]) != nil {
			return fmt.Errorf("%s needs two dashes; write -%s", name, name)
		}
		if name == "-v" && hasValue {
			return errors.New("-v takes no level; write -v alone")
		}
	}
	return fmt.Errorf("%w; see --help", err)
}

// checkMistakes refuses a command line that parses, but not as it was meant.
func (c *command) checkMistakes(flags *pflag.FlagSet, args []string) error {
	// Help and the version exit 0, which a script would take for a successful run.
	// In old releases of client-gen, -h named the header file.
	switch {
	case slices.Contains(args, "-h") && flags.NArg() > 0:
		return errors.New("-h prints the help, and takes no file; for a header, write --go-header-file FILE")
	case c.verify && flags.NArg() > 0 && (c.help || c.version):
		return errors.New("--help and --version verify nothing; drop them, or drop --verify")
	}

	var errs []error
	if c.verify && c.options.Clean {
		errs = append(errs, errors.New("--verify and --clean do not go together; give one of them"))
	}
	// With $DIR unset, --output-dir "$DIR" would write in place, and
	// --output-dir $DIR --verify would write into a directory called --verify.
	flags.Visit(func(flag *pflag.Flag) {
		value := flag.Value.String()
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			value = strings.Join(list.GetSlice(), ",")
		}
		if strings.TrimSpace(value) == "" {
			errs = append(errs, fmt.Errorf("--%s is empty; give it a value, or drop it", flag.Name))
		} else if strings.HasPrefix(value, "-") && strings.HasPrefix(flag.Value.Type(), "string") {
			errs = append(errs, fmt.Errorf("--%s is followed by %s, which looks like a flag; give it a value, or drop it", flag.Name, value))
		}
	})
	for _, arg := range flags.Args() {
		if _, err := os.Stat(arg); err != nil {
			errs = append(errs, checkArgument(flags, args, arg))
		}
	}
	return errors.Join(errs...)
}

// checkArgument recognises a flag or a flag's value in an argument that names no file.
func checkArgument(flags *pflag.FlagSet, args []string, arg string) error {
	// Word processors turn two hyphens into a dash.
	if name, _, _ := strings.Cut(strings.TrimLeft(arg, "-–—"), "="); flags.Lookup(name) != nil {
		return fmt.Errorf("%s is taken for a clientset; for the flag, write --%s", arg, name)
	}
	for i := 1; i < len(args); i++ {
		if before := args[i-1]; args[i] == arg && switchValue.MatchString(arg) && strings.HasPrefix(before, "-") && !strings.Contains(before, "=") {
			return fmt.Errorf("%s takes no value, so %s is taken for a clientset; write %s alone, or drop it", before, arg, before)
		}
	}
	if kindPattern.MatchString(arg) && (flags.Changed("include") || flags.Changed("exclude")) {
		return fmt.Errorf("%s is taken for a clientset; separate kinds with commas and no spaces", arg)
	}
	return nil
}
