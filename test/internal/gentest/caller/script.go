package caller

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"github.com/retry-gen/retry-gen/kretry"
)

var (
	groupVersion = regexp.MustCompile(`^/(api|apis/[^/]+)/[^/]+/`)
	httpMethods  = map[string]string{"get": http.MethodGet, "create": http.MethodPost, "update": http.MethodPut, "patch": http.MethodPatch, "delete": http.MethodDelete}
)

// A script records the requests of one call and gives set answers, to a real
// client as its transport and to a fake as its reactor.
type script struct {
	object    reflect.Type
	namespace string
	// conflicts is the number of writes to refuse; missing makes reads fail.
	conflicts int
	missing   bool
	requests  []string
	// onRequest may be nil.
	onRequest func()
}

func (s *script) answer(method, resource string, sent []byte) (runtime.Object, *apierrors.StatusError) {
	s.requests = append(s.requests, method+" "+resource)
	if s.onRequest != nil {
		s.onRequest()
	}
	switch {
	case method == http.MethodGet && s.missing:
		return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
	case method != http.MethodGet && s.conflicts > 0:
		s.conflicts--
		return nil, apierrors.NewConflict(schema.GroupResource{}, name, errors.New("scripted"))
	}
	if method == http.MethodDelete {
		return &metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}, nil
	}
	object := reflect.New(s.object).Interface().(kretry.Object)
	if method != http.MethodPost {
		object.SetName(name)
		object.SetNamespace(s.namespace)
	}
	if err := store(object, sent); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	object.SetUID("uid")
	object.SetResourceVersion(strconv.Itoa(len(s.requests)))
	return object, nil
}

// store puts an object, a merge patch or the additions of a JSON patch into object.
func store(object kretry.Object, sent []byte) error {
	if len(sent) == 0 {
		return nil
	}
	if patch, err := jsonpatch.DecodePatch(sent); err == nil {
		patch = slices.DeleteFunc(patch, func(operation jsonpatch.Operation) bool { return operation.Kind() == "test" })
		object.SetResourceVersion("1")
		if sent, err = patch.Apply([]byte(marshal(object))); err != nil {
			return err
		}
	}
	return json.Unmarshal(sent, object)
}

func (s *script) RoundTrip(request *http.Request) (*http.Response, error) {
	var sent []byte
	if request.Body != nil {
		var err error
		if sent, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	code := http.StatusOK
	object, failure := s.answer(request.Method, groupVersion.ReplaceAllString(request.URL.Path, ""), sent)
	if failure != nil {
		failure.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		object, code = &failure.ErrStatus, int(failure.ErrStatus.Code)
	}
	body, err := json.Marshal(object)
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}, err
}

func (s *script) react(action clienttesting.Action) (bool, runtime.Object, error) {
	resource := action.GetResource().Resource
	if action.GetNamespace() != "" {
		resource = path.Join("namespaces", action.GetNamespace(), resource)
	}
	if action.GetVerb() != "create" {
		resource = path.Join(resource, name, action.GetSubresource())
	}
	var sent []byte
	switch action := action.(type) {
	case clienttesting.PatchAction:
		sent = action.GetPatch()
	case clienttesting.UpdateAction:
		sent = []byte(marshal(action.GetObject()))
	}
	object, failure := s.answer(httpMethods[action.GetVerb()], resource, sent)
	if failure != nil {
		return true, nil, failure
	}
	return true, object, nil
}
