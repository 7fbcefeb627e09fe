package kretrytest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

func newUID() types.UID { return types.UID(strings.ToLower(rand.Text())) }

// stampVersion gives obj a version later than its own, which a test may have chosen.
func (s *Server) stampVersion(obj kretry.Object) {
	own, _ := strconv.ParseInt(obj.GetResourceVersion(), 10, 64)
	s.lastVersion = max(s.lastVersion, own) + 1
	obj.SetResourceVersion(strconv.FormatInt(s.lastVersion, 10))
}

// load reads an object, and adopts one that was put straight into the tracker.
func (s *Server) load(at slot) (kretry.Object, error) {
	found, err := s.tracker.Get(at.resource, at.namespace, at.name)
	if err != nil {
		return nil, err
	}
	obj, ok := found.(kretry.Object)
	if !ok {
		return nil, fmt.Errorf("kretrytest: a %T has no object metadata", found)
	}
	if obj.GetUID() != "" && obj.GetResourceVersion() != "" {
		return obj, nil
	}
	if obj.GetUID() == "" {
		obj.SetUID(newUID())
	}
	obj.SetGeneration(max(obj.GetGeneration(), 1))
	return s.store(at, obj, metav1.UpdateOptions{})
}

// adoptAll readies the objects for a list, so that informers cache usable ones.
func (s *Server) adoptAll(action clienttesting.ListActionImpl) error {
	list, err := s.tracker.List(action.Resource, action.Kind, action.Namespace)
	if err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		obj, err := meta.Accessor(item)
		if err == nil {
			_, err = s.load(slot{action.Resource, obj.GetNamespace(), obj.GetName()})
		}
		return err
	})
}

func conflict(at slot, why string) error {
	return apierrors.NewConflict(at.resource.GroupResource(), at.name, errors.New(why))
}

func checkPreconditions(at slot, stored kretry.Object, uid types.UID, version string) error {
	switch {
	case uid != "" && uid != stored.GetUID():
		return conflict(at, fmt.Sprintf("the request is for UID %s, but the object has %s", uid, stored.GetUID()))
	case version != "" && version != stored.GetResourceVersion():
		return conflict(at, fmt.Sprintf("the request is for resourceVersion %s, but the object has %s", version, stored.GetResourceVersion()))
	}
	return nil
}

// checkUpdate lets an update without a resourceVersion overwrite only what a
// server would: a built-in kind, or a Scale.
func checkUpdate(at slot, stored, sent kretry.Object) error {
	version := sent.GetResourceVersion()
	if version == "0" {
		version = ""
	}
	if err := checkPreconditions(at, stored, sent.GetUID(), version); err != nil {
		return err
	}
	if t := reflect.TypeOf(sent).Elem(); version == "" && !strings.HasPrefix(t.PkgPath(), "k8s.io/api/") {
		return apierrors.NewInvalid(schema.GroupKind{Group: at.resource.Group, Kind: t.Name()}, at.name, field.ErrorList{
			field.Required(field.NewPath("metadata", "resourceVersion"), "an update of a custom resource needs one"),
		})
	}
	return nil
}
