package kretry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry/internal/change"
	"github.com/retry-gen/retry-gen/kretry/internal/recent"
)

// A JSONClient reads and writes one resource's objects as the server's own JSON, for an
// update that cannot be a patch. Like [Binding], it is for adapters.
type JSONClient interface {
	GetJSON(ctx context.Context, name string) ([]byte, error)
	// ListJSON returns a list that holds the named object, if it exists.
	ListJSON(ctx context.Context, name string) ([]byte, error)
	UpdateJSON(ctx context.Context, name, subresource string, body []byte, opts metav1.UpdateOptions) ([]byte, error)
}

// findings holds what a connection's server has said of a resource: its name in the
// URL, and the verbs that it refuses. They expire, since a role can change.
var findings = utilcache.NewLRUExpireCache(1024)

type findingKey struct {
	connection                          any
	kind, namespace, subresource, topic string
}

func (t *target) findingKey(topic string) findingKey {
	return findingKey{t.connection(), t.Kind, t.Namespace, t.subresource, topic}
}

// deniedEarlier returns the server's recent refusal of verb, or nil.
func (t *target) deniedEarlier(verb string) error {
	found, _ := findings.Get(t.findingKey(verb))
	refusal, _ := found.(error)
	if t.method != bestMethod && verb == "patch" {
		return nil
	}
	return refusal
}

// rememberDenial forgets it if refusal is nil. Where nothing can take the verb's place, each call asks again.
func (t *target) rememberDenial(verb string, refusal error) {
	if key := t.findingKey(verb); key.connection != nil && t.hasJSONClient() {
		findings.Add(key, refusal, recent.Expiry)
	}
}

// hasJSONClient is false for a decorated typed client. Its REST client may be at hand, but
// a request through that would go behind the decorator. A scale has no JSON of its own to list.
func (t *target) hasJSONClient() bool {
	return !t.hasOwnType && !t.traits().Fake && (t.JSON != nil || t.traits().REST != nil && !t.traits().Decorated)
}

func (t *target) jsonClient() JSONClient {
	if t.JSON != nil {
		return t.JSON
	}
	return restJSON{t}
}

// readStoredIfDenied saves the write its own read. It returns nil, nil if that is not worth it.
func (s *live) readStoredIfDenied(ctx context.Context) (*state, *failure) {
	if s.verb == verbDelete || s.deniedEarlier("patch") == nil || !s.hasJSONClient() {
		return nil, nil
	}
	base, f := s.readStored(ctx)
	if f == nil && change.IsBuiltIn(base.object) && bytes.Contains(base.stored, []byte(`\ufffd`)) {
		return nil, nil // JSON may have spoiled a string that protobuf keeps
	}
	return base, f
}

// readStored lists by name if the role lacks the get verb.
func (s *live) readStored(ctx context.Context) (*state, *failure) {
	if s.deniedEarlier("get") == nil {
		base, f := s.readJSON(ctx, s.jsonClient().GetJSON)
		if !deniedByRole(f, "get") {
			return base, f
		}
		s.rememberDenial("get", f.cause)
	}
	base, f := s.readJSON(ctx, s.listOne)
	if deniedByRole(f, "list") {
		s.rememberDenial("get", nil)
	}
	return base, f
}

func (s *live) readJSON(ctx context.Context, get func(context.Context, string) ([]byte, error)) (*state, *failure) {
	var stored []byte
	base, f := s.do(ctx, readRequest, func(ctx context.Context, _ metav1.UpdateOptions) (_ Object, err error) {
		stored, err = get(ctx, s.name)
		return s.decode(stored, err)
	})
	if f == nil {
		base.stored = stored
	}
	return base, f
}

func (s *live) listOne(ctx context.Context, name string) ([]byte, error) {
	data, err := s.jsonClient().ListJSON(ctx, name)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []json.RawMessage }
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, err
	}
	if len(list.Items) == 0 {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: s.Kind}, name)
	}
	return list.Items[0], nil
}

// decode takes the results of a JSONClient's method.
func (t *target) decode(data []byte, err error) (Object, error) {
	if err != nil {
		return nil, err
	}
	obj := t.New()
	kind := obj.GetObjectKind().GroupVersionKind()
	err = utiljson.Unmarshal(data, obj)
	if !isUnstructured(obj) {
		obj.GetObjectKind().SetGroupVersionKind(kind) // a typed client leaves it empty
	}
	return obj, err
}

// restJSON is the JSONClient of a typed client.
type restJSON struct{ *target }

func (c restJSON) GetJSON(ctx context.Context, name string) ([]byte, error) {
	return c.do(ctx, c.traits().REST.Get().Name(name))
}

func (c restJSON) ListJSON(ctx context.Context, name string) ([]byte, error) {
	return c.do(ctx, c.traits().REST.Get().Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", name).String()))
}

func (c restJSON) UpdateJSON(ctx context.Context, name, subresource string, body []byte, opts metav1.UpdateOptions) ([]byte, error) {
	return c.do(ctx, c.traits().REST.Put().Name(name).SubResource(strings.Fields(subresource)...).
		SpecificallyVersionedParams(&opts, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
}

func (c restJSON) do(ctx context.Context, request *rest.Request) ([]byte, error) {
	resource, err := c.resource(ctx)
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(c.Namespace, c.traits().Namespace)
	return rawJSON(ctx, request.NamespaceIfScoped(namespace, namespace != "").Resource(resource))
}

func rawJSON(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	data, _ := result.Raw()
	return data, result.Error()
}

// resource returns the resource's name in the URL, which a typed client keeps to itself. A
// refusal of the patch verb names it, and so does discovery.
func (c restJSON) resource(ctx context.Context) (string, error) {
	key := c.findingKey("resource")
	if known, ok := findings.Get(key); ok {
		return known.(string), nil
	}
	if details := statusOf(c.deniedEarlier("patch")).Details; details != nil && details.Kind != "" {
		return details.Kind, nil
	}
	data, err := rawJSON(ctx, c.traits().REST.Get())
	if err != nil {
		return "", err
	}
	var served metav1.APIResourceList
	if err := json.Unmarshal(data, &served); err != nil {
		return "", err
	}
	for _, resource := range served.APIResources {
		if resource.Kind == c.objectType.Elem().Name() && !strings.Contains(resource.Name, "/") {
			findings.Add(key, resource.Name, recent.Expiry)
			return resource.Name, nil
		}
	}
	return "", fmt.Errorf("discovery lists no resource of the kind %s", c.objectType.Elem().Name())
}
