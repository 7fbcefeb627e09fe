package kretry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

const (
	defaultInitialInterval = 10 * time.Millisecond
	defaultMaxInterval     = time.Second
	defaultMaxElapsed      = 30 * time.Second
)

var errNoBackOff = errors.New("WithBackOff needs a function that returns a new BackOff")

// settings is the sum of a call's options, and the objects that it was given.
type settings struct {
	initialInterval, maxInterval time.Duration
	newBackOff                   func() backoff.BackOff
	maxAttempts                  int
	maxElapsed                   time.Duration
	noWait                       bool
	classifiers                  []func(error) Decision
	observers                    []Observer
	coalescer                    *Coalescer
	withoutTurns, trustCached    bool

	from, ifUnchanged, createFrom Object
	// passed is the object that a writer or an adapter was given.
	// standIn is what Save, or a Delete without a check, starts from if no cache has the object.
	passed, standIn                    Object
	requiredUID                        types.UID
	generation                         *int64
	idempotent, alwaysWrite, overwrite bool
	reportTo                           *Report

	method        writeMethod
	updateOptions metav1.UpdateOptions
	deleteOptions metav1.DeleteOptions
	// pinsVersion marks a delete that has a check.
	pinsVersion bool

	// invalid is the first reason why the call cannot work.
	invalid error
}

func (s *settings) dryRun() bool { return len(s.updateOptions.DryRun) > 0 }

func (s *settings) refuse(err error) { s.invalid = cmp.Or(s.invalid, err) }

func applyAll[O CallOption](s *settings, opts []O) {
	for _, opt := range opts {
		if CallOption(opt) == nil {
			s.refuse(errors.New("an option is nil; leave it out"))
			continue
		}
		opt.apply(s)
	}
}

// configure applies the options and leaves in c.invalid what cannot work.
func (c *call) configure(ctx context.Context, opts []CallOption) {
	c.initialInterval, c.maxInterval, c.maxElapsed = defaultInitialInterval, defaultMaxInterval, defaultMaxElapsed
	c.refuse(c.Invalid)
	applyAll(&c.settings, c.Defaults)
	applyAll(&c.settings, contextOptions(ctx))
	applyAll(&c.settings, opts)
	c.editor.guard.waived = c.overwrite
	if c.verb == verbDelete {
		c.pinsVersion = c.editor.change != nil || c.generation != nil || c.ifUnchanged != nil
		if len(c.deleteOptions.DryRun) > 0 {
			c.updateOptions.DryRun = c.deleteOptions.DryRun
		}
	}
	if c.Update == nil {
		c.method = alwaysPatch
	}
	if c.invalid = cmp.Or(c.invalid, c.checkArguments()); c.invalid == nil {
		c.adoptObjects()
		c.standInForRead()
		c.refuse(c.budget.start())
	}
}

func (c *call) checkArguments() error {
	switch badName, badNamespace := rest.IsValidPathSegmentName(c.name), rest.IsValidPathSegmentName(c.Namespace); {
	case c.name == "":
		return errors.New("the name is empty; pass the object's metadata.name")
	case len(badName) > 0:
		return fmt.Errorf("the name %s; pass the object's metadata.name alone", strings.Join(badName, " and "))
	case len(badNamespace) > 0:
		return fmt.Errorf("the namespace %s; pass the object's metadata.namespace alone", strings.Join(badNamespace, " and "))
	case c.editor.change == nil && c.verb != verbDelete:
		return errors.New("mutate is nil, or SetStatus has no status; pass the change to make")
	case c.hasOwnType && c.generation != nil:
		return fmt.Errorf("WithGeneration cannot apply to %s, which carries no generation; update the object itself", c.subresource)
	case c.method == alwaysPatch && c.Patch == nil && !c.hasOwnType && c.verb != verbDelete:
		return errors.New("WithPatch needs a client with a Patch method; add the verb or leave the option out")
	case c.ownMemory != nil && !isNil(c.from):
		return errors.New("a writer starts from its lister's object; leave From out")
	case c.passed != nil && areDifferent(c.passed.GetUID(), c.requiredUID):
		return errors.New("WithUID and the object give different UIDs; leave the option out")
	case c.createFrom != nil && c.verb != verbCreateOrUpdate:
		return errors.New("CreateFrom has no effect on a call that never creates; use CreateOrUpdate")
	case !isNil(c.createFrom) && c.createFrom.GetResourceVersion() != "":
		return errors.New("the object to create has a resourceVersion; pass one that was not read from the server, or clear it")
	}
	return cmp.Or(c.checkType("From", c.from), c.checkType("IfUnchanged", c.ifUnchanged), c.checkType("CreateFrom", c.createFrom))
}

// adoptObjects requires each object that the call was given to be the one that it names,
// and ties the call to their UID.
func (c *call) adoptObjects() {
	if c.passed != nil {
		c.requiredUID = cmp.Or(c.passed.GetUID(), c.requiredUID)
	}
	c.editor.uid = c.requiredUID
	if !isNil(c.from) && (c.from.GetName() != "" || c.from.GetUID() != "") {
		c.refuse(c.pin("From", c.from))
		if hasVersion(c.from) && c.editor.guard.view == nil {
			c.editor.guard.view = stateOf(c.from)
		}
	}
	if c.ifUnchanged != nil {
		c.refuse(c.pin("IfUnchanged", c.ifUnchanged))
	}
	if template := c.createFrom; template != nil {
		c.refuse(c.checkName("CreateFrom", cmp.Or(template.GetNamespace(), c.Namespace), cmp.Or(template.GetName(), c.name)))
	}
}

func (c *call) pin(option string, obj Object) error {
	if areDifferent(obj.GetUID(), c.editor.uid) {
		return fmt.Errorf("%s and another option give different UIDs; drop one of them", option)
	}
	c.editor.uid = cmp.Or(obj.GetUID(), c.editor.uid)
	return c.checkName(option, obj.GetNamespace(), obj.GetName())
}

// areDifferent is false for an empty UID, which sets no condition.
func areDifferent(a, b types.UID) bool { return a != "" && b != "" && a != b }

func (c *call) checkType(option string, obj Object) error {
	if t := reflect.TypeOf(obj); obj != nil && t != c.objectType {
		return fmt.Errorf("%s was given a %v; this method needs a %v", option, t, c.objectType)
	}
	return nil
}

func (c *call) checkName(option, namespace, name string) error {
	if name != c.name || !c.namespaceUnknown && namespace != c.Namespace {
		return fmt.Errorf("%s was given %q; pass the object that the call names, and a client of its namespace", option, klog.KRef(namespace, name))
	}
	return nil
}
