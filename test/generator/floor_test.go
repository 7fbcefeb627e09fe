package generator

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

// TestAdoptionRaisesNoKubernetesRequirement follows docs/generator.md in projects on old
// releases of Kubernetes that run their own client-gen.
func TestAdoptionRaisesNoKubernetesRequirement(t *testing.T) {
	for _, version := range []string{"v0.32.0", "v0.33.0"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			dir, files := t.TempDir(), gentest.Clientset(t, "basic")
			files["go.mod"] = fmt.Sprintf("module %s\ngo 1.25.0\ntool k8s.io/code-generator/cmd/client-gen\n"+
				"require k8s.io/client-go %[2]s\nrequire k8s.io/code-generator %[2]s\n", gentest.ProjectModule, version)
			files.Write(t, dir)
			tidy := func() []string {
				gentest.Run(t, dir, "go", "mod", "tidy")
				return strings.Fields(gentest.Run(t, dir, "go", "list", "-m", "-f", "{{.Path}}@{{.Version}}", "all"))
			}
			before := tidy()

			gentest.Run(t, dir, "go", "mod", "edit", "-require", gentest.RootModule+"@v0.0.0", "-replace", gentest.RootModule+"="+gentest.Root(), "-tool", command)
			tidy()
			gentest.Run(t, dir, "go", "tool", "retry-gen", "--writers", "./versioned")
			after := " " + strings.Join(tidy(), " ") + " "
			if !strings.Contains(after, " k8s.io/client-go@"+version+" ") {
				t.Fatalf("the project is not on %s: %s", version, after)
			}
			for _, module := range before {
				if strings.Contains(module, "k8s.io/") && !strings.Contains(after, " "+module+" ") {
					t.Errorf("%s was raised", module)
				}
			}
			gentest.Run(t, dir, "go", "build", "./"+typed)
		})
	}
}
