// Package docs_test checks that the pages at the root and in docs/ are true.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// pages returns the path of every page, from the repository's root.
func pages(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(testserver.Root(), "docs", "*.md"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for i, path := range paths {
		paths[i] = "docs/" + filepath.Base(path)
	}
	return append(paths, "README.md", "CONTRIBUTING.md", "CHANGELOG.md", "SECURITY.md")
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testserver.Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	link        = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	inlineCode  = regexp.MustCompile("`[^`]*`")
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func prose(t *testing.T, page string) string {
	return fencedBlock.ReplaceAllString(readFile(t, page), "")
}

func hasHeading(t *testing.T, page, anchor string) bool {
	for _, title := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		if anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") {
			return true
		}
	}
	return false
}

func TestLinksResolve(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(t, page), ""), -1) {
			target, anchor := page, match[2]
			if strings.Contains(match[1], "://") {
				continue
			} else if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(filepath.Join(testserver.Root(), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !hasHeading(t, target, anchor) {
				t.Errorf("%s links to %s#%s, but there is no such heading", page, target, anchor)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	readme := readFile(t, "README.md")
	for _, page := range pages(t) {
		if page != "README.md" && !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README does not link to %s", page)
		}
	}
}
