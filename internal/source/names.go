package source

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

const (
	// MethodsFile holds a package's generated methods.
	MethodsFile = generatedPrefix + "retry.go"
	// WritersFile holds a typed package's writers.
	WritersFile = generatedPrefix + "writers" + generatedSuffix
	// ExpansionsFile is client-gen's, and is edited rather than written.
	ExpansionsFile = "generated" + stubSuffix

	generatedPrefix = "zz_generated."
	generatedSuffix = ".retry.go"
	stubSuffix      = "_expansion.go"
)

var stagedName = regexp.MustCompile(`^\.retry-gen-\d+\.tmp$`)

// StubFile names the file in which client-gen expects a kind's expansion.
func StubFile(kind string) string {
	return strings.ToLower(kind) + stubSuffix
}

// GroupFile names a wrapper's file for a group such as "apps/v1". The group
// sits between dots, where the go command sees no _test or _linux suffix.
func GroupFile(group string) string {
	return generatedPrefix + strings.ReplaceAll(group, "/", ".") + generatedSuffix
}

// StagedFile returns a new name for content that is yet to be renamed into
// place. The go command ignores it.
func StagedFile() string {
	return fmt.Sprintf(".retry-gen-%d.tmp", rand.Uint64())
}

// isGoFile reports whether the go command would build a file of this name into a package.
func isGoFile(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") &&
		!strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "_")
}

// hasOwnName reports whether only retry-gen gives a file this name.
func hasOwnName(name string) bool {
	return stagedName.MatchString(name) || strings.HasPrefix(name, generatedPrefix) && strings.HasSuffix(name, generatedSuffix)
}

func hasStubName(name string) bool {
	return strings.HasSuffix(name, stubSuffix) && name != ExpansionsFile
}
