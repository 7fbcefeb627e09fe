package generators

import (
	"go/token"
	gotypes "go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/gengo/v2/namer"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/syntax"
)

// knownPackages are named after their directories, so they need no alias.
var knownPackages = []string{"context", "reflect", "time", runtimePackage}

// reserved has the names that no import may take: Go's own, and the templates' parameters and variables.
var reserved = slices.Concat(gotypes.Universe.Names(),
	strings.Fields("init c check client cs ctx defaults desired err lister mutate name namespace obj ok opts status w wrapped"))

var apiVersion = regexp.MustCompile(`^(v\d+((alpha|beta)\d*)?|versioned)$`)

// newImportTracker names imports as Kubernetes does, "appsv1" and "appsv1client".
// Unlike gengo's default, it avoids the names that the package declares: the
// client of a kind Context may well be a struct called context.
// retry-gen's own names have a capital letter, so they cannot clash with an import.
func newImportTracker(pkg *syntax.Package) *namer.DefaultImportTracker {
	tracker := namer.NewDefaultImportTracker(types.Name{Package: pkg.Path})
	tracker.IsInvalidType = func(*types.Type) bool { return false }
	tracker.LocalName = func(symbol types.Name) string {
		preferred := preferredAlias(symbol.Package)
		for alias, n := preferred, 2; ; alias, n = preferred+strconv.Itoa(n), n+1 {
			if _, imported := tracker.PathOf(alias); !imported && pkg.Decls[alias] == nil && !slices.Contains(reserved, alias) {
				return alias
			}
		}
	}
	tracker.PrintImport = func(importPath, alias string) string {
		if alias == path.Base(importPath) && slices.Contains(knownPackages, importPath) {
			return strconv.Quote(importPath)
		}
		return alias + " " + strconv.Quote(importPath)
	}
	return &tracker
}

func preferredAlias(importPath string) string {
	alias := path.Base(importPath)
	if apiVersion.MatchString(alias) {
		group, _, _ := strings.Cut(path.Base(path.Dir(importPath)), ".")
		alias = group + alias
	}
	if strings.Contains(importPath, "/typed/") {
		alias += "client"
	}
	return identifier(alias)
}

// identifier makes a package's name of an element of its path.
func identifier(element string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, element)
	if !token.IsIdentifier(name) || name == "main" { // Package main cannot be imported.
		return "pkg" + name
	}
	return name
}
