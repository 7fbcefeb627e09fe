package kretry_test

import (
	"testing"

	"k8s.io/client-go/kubernetes/fake"

	"github.com/retry-gen/retry-gen/kretry"
)

// Controllers' own tests fill the lister by hand with objects that have no version,
// and compare the fake's actions.
func onPlainFake(t *testing.T) *writerFixture {
	f := &writerFixture{fixture: &fixture{t: t, direct: fake.NewClientset(newDeployment()).AppsV1().Deployments(namespace)}}
	f.useDefaults()
	f.cached.Store(newDeployment())
	return f
}

func TestWriterUsesAFixtureAsItIs(t *testing.T) {
	f := onPlainFake(t)
	f.mustWrite(returning(nil))
	f.mustWrite(add("a"))
	f.must(add("edited-")(f.cached.Load()))
	f.wantCurrent("edited-")
	f.mustWrite(add("b"))
	f.wantRequests("put put")
	f.wantStored("edited-b")
}

// A plain fake never issues a resourceVersion, so a result has that of its fixture.
func TestWriterGoesOnFromAResultThatReplacedAFixture(t *testing.T) {
	for _, version := range []string{"", "18"} {
		t.Run("version "+version, func(t *testing.T) {
			f := onPlainFake(t)
			f.cached.Load().ResourceVersion = version
			d, err := f.writer.Update(t.Context(), f.current(), add("a"))
			f.must(err)
			f.wantCurrent("")
			for _, replicas := range []int32{0, 1, 2} {
				d, err = f.writer.SetStatus(t.Context(), d, setReadyReplicas(replicas))
				f.must(err)
			}
			f.wantRequests("put status status")
			f.wantStored("a")
		})
	}
}

func TestWriterSetStatusOnAFixture(t *testing.T) {
	f := onPlainFake(t)
	edited := f.current().DeepCopy()
	edited.Status.ReadyReplicas = 1
	_, err := f.writer.SetStatus(t.Context(), edited, setReadyReplicas(1))
	f.must(err)
	f.wantRequests("status")

	outdated := f.cached.Swap(f.live())
	_, err = f.writer.SetStatus(t.Context(), outdated, setReadyReplicas(2))
	wantReason(t, err, kretry.ReasonConflict)
}
