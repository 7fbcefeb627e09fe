// Package command prepares the command line for x/tools' drivers. They take a
// flag that follows a package for another package, and ignore -tags.
package command

import (
	"os"
	"os/exec"
	"slices"
	"strings"
)

// takeValues lists the drivers' flags whose value may be the next argument.
var takeValues = []string{"tags", "c", "debug", "cpuprofile", "memprofile", "trace"}

// A Line is a command's arguments. Each flag is one element, as in -name or -name=value.
type Line struct {
	Flags, Packages []string
}

// Parse tells flags from packages, wherever they stand.
func Parse(args []string) Line {
	var line Line
	for i := 0; i < len(args); i++ {
		switch name := strings.TrimLeft(args[i], "-"); {
		case args[i] == "--":
		case name == args[i]:
			line.Packages = append(line.Packages, name)
		case slices.Contains(takeValues, name) && i+1 < len(args):
			i++
			line.Flags = append(line.Flags, "-"+name+"="+args[i])
		case slices.Contains(takeValues, name):
			// With nothing after it, the driver says that the value is missing.
			return Line{Flags: []string{"-" + name}}
		default:
			line.Flags = append(line.Flags, "-"+name)
		}
	}
	return line
}

// Value returns the last value that a flag is given, or "" if it is absent.
func (l Line) Value(flag string) string {
	for _, arg := range slices.Backward(l.Flags) {
		if value, ok := strings.CutPrefix(arg, "-"+flag+"="); ok {
			return value
		} else if arg == "-"+flag {
			return "true"
		}
	}
	return ""
}

// Install makes the line the one that the driver reads.
func (l Line) Install() {
	if tags := l.Value("tags"); tags != "" {
		// The driver loads packages with the go command, and complains if that cannot run.
		// The variable hides what "go env -w" stored, and is split at spaces.
		stored, _ := exec.Command("go", "env", "GOFLAGS").Output()
		_ = os.Setenv("GOFLAGS", strings.TrimSpace(string(stored))+" -tags="+strings.Join(strings.Fields(tags), ","))
	}
	os.Args = slices.Concat(os.Args[:1], l.Flags, l.Packages)
}
