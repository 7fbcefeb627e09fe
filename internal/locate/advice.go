package locate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/retry-gen/retry-gen/internal/problem"
)

const (
	runtimeModule = "github.com/retry-gen/retry-gen"
	// RuntimePackage is the package that generated code calls.
	RuntimePackage = runtimeModule + "/kretry"
	// OldestKubernetes is the version of the k8s.io modules that the runtime requires.
	OldestKubernetes = "v0.32.0"
)

var plainWord = regexp.MustCompile(`^[\w@+=:./-]+$`)

type listedModule struct {
	Path, Version, Dir string
	Main               bool
	Replace            *listedModule
}

// listModules returns, by path, the modules as the module in dir has them. One
// that it does not require has no Version. Nothing is downloaded or changed.
func listModules(ctx context.Context, dir string, paths ...string) (map[string]listedModule, error) {
	listed, err := goList[listedModule](ctx, dir, []string{"GOPROXY=off"}, append([]string{"-m", "-mod=readonly", "-json"}, paths...)...)
	byPath := map[string]listedModule{}
	for _, mod := range listed {
		byPath[mod.Path] = mod
	}
	return byPath, err
}

// Advice returns what would keep generated code from building in the module in
// root, each with its remedy. These are only warnings: "go mod tidy" and "go mod
// vendor" add the runtime only once generated code imports it.
func Advice(ctx context.Context, root string) []error {
	goMod, vendor := filepath.Join(root, "go.mod"), filepath.Join(root, "vendor")
	libraries := []string{"k8s.io/apimachinery", "k8s.io/client-go"}
	listed, err := listModules(ctx, root, append(libraries, runtimeModule)...)
	if err != nil {
		return nil // The go command tells the user what is wrong at the next build.
	}
	var advice []error
	for _, path := range libraries {
		// v0.0.0 and its pseudo-versions say nothing about the age of the code.
		mod := listed[path]
		if version := cmp.Or(mod.Replace, &mod).Version; semver.Compare(version, "v0.0.0") > 0 && semver.Compare(version, OldestKubernetes) < 0 {
			advice = append(advice, problem.In(goMod, "%s is at %s, but retry-gen's runtime needs %s or later; "+
				"upgrade the k8s.io modules together, with any replace lines that pin them", path, version, OldestKubernetes))
		}
	}
	switch mod := listed[runtimeModule]; {
	case mod.Main:
	case mod.Version == "":
		advice = append(advice, problem.In(goMod, "the generated code needs the runtime, which this module does not require; run: %s",
			commandsToRequire(ctx, root)))
	case vendorRoot(vendor) == vendor && !exists(filepath.Join(vendor, RuntimePackage)):
		advice = append(advice, problem.In(vendor, `the generated code needs the runtime, which is not vendored yet; run "go mod tidy && go mod vendor"`))
	}
	return advice
}

// commandsToRequire returns commands that, run in the working directory, give the
// module in root the runtime that this program came with.
func commandsToRequire(ctx context.Context, root string) string {
	from := ownModule(ctx)
	wd, _ := Canonical(".") // The arguments were resolved against it.
	goIn := "go"
	if root != wd {
		goIn += " -C " + quote(relative(wd, root))
	}
	edit := fmt.Sprintf("%s mod edit -require %s@%s", goIn, runtimeModule, cmp.Or(from.Version, "v0.0.0"))
	if r := from.Replace; r != nil && r.Version != "" {
		edit += fmt.Sprintf(" -replace %s=%s@%s", runtimeModule, r.Path, r.Version)
	} else if r != nil {
		edit += " -replace " + quote(runtimeModule+"="+relative(root, r.Dir))
	}
	commands := edit + " && " + goIn + " mod tidy"
	if vendor := filepath.Join(root, "vendor"); vendorRoot(vendor) == vendor {
		commands += " && " + goIn + " mod vendor"
	}
	return commands
}

// ownModule returns retry-gen's module as the working directory's go.mod has it,
// or else as this program was built: from a release, or from a checkout.
func ownModule(ctx context.Context) listedModule {
	if listed, err := listModules(ctx, "", runtimeModule); err == nil && listed[runtimeModule].Version != "" {
		return listed[runtimeModule]
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == runtimeModule && info.Main.Sum != "" {
		return listedModule{Version: info.Main.Version}
	}
	checkout := "PATH/TO/retry-gen" // A build with -trimpath does not record its checkout.
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) {
		checkout = filepath.Join(file, "..", "..", "..")
	}
	return listedModule{Replace: &listedModule{Dir: checkout}}
}

// relative spells dir as a replace line in the directory from would.
func relative(from, dir string) string {
	rel, err := filepath.Rel(from, dir)
	if err != nil {
		return dir
	}
	if filepath.IsLocal(rel) {
		return "./" + filepath.ToSlash(rel)
	}
	return filepath.ToSlash(rel)
}

func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
