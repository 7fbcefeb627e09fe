package generator

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

// typed is the typed package of the recorded clientsets.
const typed = "versioned/typed/example/v1/"

// testModule is on the newest Kubernetes, and the root module on the oldest.
var testModule = filepath.Join(gentest.Root(), "test")

// building keeps one "go tool -n" from finding the cache entry that another is still writing.
var building sync.Mutex

// retryGen returns the path of the program, built without the race detector.
func retryGen(t testing.TB) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	return strings.TrimSpace(gentest.Run(t, testModule, "go", "tool", "-n", "retry-gen"))
}

// download fills the module cache, so that projects like the one in dir need no network.
func download(t testing.TB, dir string) {
	t.Helper()
	gentest.Run(t, dir, "go", "mod", "download")
	gentest.Run(t, dir, "go", "mod", "graph") // This fetches the remaining go.mod files.
}

// projectLike makes a project that requires what the module in template does.
func projectLike(t testing.TB, template string, files gentest.Files) string {
	t.Helper()
	dir := gentest.NewProject(t, files)
	gentest.Module(t, gentest.ProjectModule, template).Write(t, dir)
	return dir
}

// synthetic returns a clientset with copies of the recorded kind Widget. It has
// all that retry-gen reads, but no API types to compile against.
func synthetic(t testing.TB, groups, kindsPerGroup int) gentest.Files {
	basic := gentest.Clientset(t, "basic")
	files := gentest.Files{}
	var imports, getters strings.Builder
	for g := range groups {
		group := fmt.Sprint("group", g)
		dir := "versioned/typed/" + group + "/v1/"
		fmt.Fprintf(&imports, "\t%s %q\n", group, gentest.ProjectModule+"/"+strings.TrimSuffix(dir, "/"))
		fmt.Fprintf(&getters, "\tGroup%dV1() %s.GroupInterface\n", g, group)

		var embedded, realGetters, fakeGetters, placeholders strings.Builder
		for k := range kindsPerGroup {
			kind := fmt.Sprintf("Kind%04d", k)
			lower := strings.ToLower(kind)
			rename := strings.NewReplacer("Widget", kind, "widget", lower, "example/v1", group+"/v1")
			files[dir+lower+".go"] = rename.Replace(basic[typed+"widget.go"])
			files[dir+"fake/fake_"+lower+".go"] = rename.Replace(basic[typed+"fake/fake_widget.go"])
			fmt.Fprintf(&embedded, "\t%ssGetter\n", kind)
			fmt.Fprintf(&realGetters, "\nfunc (c *ExampleV1Client) %[1]ss(ns string) %[1]sInterface { return new%[1]ss(c, ns) }\n", kind)
			fmt.Fprintf(&fakeGetters, "\nfunc (c *FakeExampleV1) %[1]ss(ns string) v1.%[1]sInterface { return newFake%[1]ss(c, ns) }\n", kind)
			fmt.Fprintf(&placeholders, "\ntype %sExpansion interface{}\n", kind)
		}
		files[dir+"client.go"] = fmt.Sprintf("package v1\n\ntype GroupInterface interface {\n%s}\n%s", &embedded, &realGetters)
		files[dir+"fake/fake_client.go"] = fmt.Sprintf("package fake\n\nimport v1 %q\n\ntype FakeExampleV1 struct{ *testing.Fake }\n%s",
			gentest.ProjectModule+"/"+strings.TrimSuffix(dir, "/"), &fakeGetters)
		files[dir+"generated_expansion.go"] = "package v1\n" + placeholders.String()
	}
	files["versioned/clientset.go"] = fmt.Sprintf("package versioned\n\nimport (\n%s)\n\ntype Interface interface {\n%s}\n", &imports, &getters)
	return files
}
