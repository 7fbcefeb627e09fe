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
)

const (
	defaultInitialInterval = 10 * time.Millisecond
	defaultMaxInterval     = time.Second
	defaultMaxElapsed      = 30 * time.Second
)

var (
	errNoBackOff    = errors.New("WithBackOff needs a function that returns a new BackOff")
	errNoClassifier = errors.New("WithClassifier needs a function")
	errNoReport     = errors.New("WithReport needs the address of a Report")
)

// settings is the sum of a call's options.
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
	// passed is the object that a writer or an adapter was given, and held is From's.
	// standIn is what Save, or a Delete without a check, starts from in place of a cached object.
	passed, held, standIn              Object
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

func (s *settings) refuse(err error) {
	if s.invalid == nil {
		s.invalid = err
	}
}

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
	c.editor.uid, c.editor.guard.waived = c.requiredUID, c.overwrite
	if c.verb == verbDelete {
		c.pinsVersion = c.editor.change != nil || c.generation != nil || c.ifUnchanged != nil
		if len(c.deleteOptions.DryRun) > 0 {
			c.updateOptions.DryRun = c.deleteOptions.DryRun
		}
	}
	if c.Update == nil {
		c.method = alwaysPatch
	}
	for _, check := range []func() error{c.checkArguments, c.adoptPassed, c.adoptFrom, c.adoptIfUnchanged, c.adoptUID, c.checkCreateFrom, c.budget.start} {
		if c.invalid == nil {
			c.invalid = check()
		}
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
		return errors.New("mutate is nil; pass a function that edits the object")
	case !c.isComplete():
		return errors.New("the binding lacks a function that this call needs; run retry-gen again")
	case c.hasOwnType && c.generation != nil:
		return fmt.Errorf("WithGeneration cannot apply to %s, which carries no generation; update the object itself", c.subresource)
	case c.method == alwaysPatch && c.Patch == nil && !c.hasOwnType && c.verb != verbDelete:
		return errors.New("WithPatch needs a client with a Patch method; add the verb or leave the option out")
	}
	return nil
}

// adoptPassed pins the UID of the object that the caller named the call's object by.
func (c *call) adoptPassed() error {
	switch {
	case c.passed == nil:
		return nil
	case !isNil(c.from) && c.ownMemory != nil:
		return errors.New("a writer starts from its lister's object; leave From out")
	case c.passed.GetUID() != "" && c.requiredUID != "" && c.passed.GetUID() != c.requiredUID:
		return errors.New("WithUID and the object give different UIDs; leave the option out")
	}
	c.requiredUID = cmp.Or(c.passed.GetUID(), c.requiredUID)
	c.editor.uid = c.requiredUID
	return nil
}

// adoptFrom keeps From's object for the first attempt, if a write from it would
// be conditional.
func (c *call) adoptFrom() error {
	held := c.from
	if held == nil {
		return nil
	}
	if err := c.checkType("From", held); err != nil || isNil(held) || held.GetName() == "" && held.GetUID() == "" {
		return err
	}
	if hasVersion(held) && c.editor.guard.view == nil {
		c.editor.guard.view = stateOf(held)
	}
	if hasVersion(held) && held.GetUID() != "" {
		c.held = held
	}
	return c.pinUID("From", held)
}

func (c *call) adoptIfUnchanged() error {
	if c.ifUnchanged == nil {
		return nil
	}
	return cmp.Or(c.checkType("IfUnchanged", c.ifUnchanged), c.pinUID("IfUnchanged", c.ifUnchanged))
}

func (c *call) checkCreateFrom() error {
	switch template := c.createFrom; {
	case template == nil:
		return nil
	case c.verb != verbCreateOrUpdate:
		return errors.New("CreateFrom has no effect on a call that never creates; use CreateOrUpdate")
	case template.GetResourceVersion() != "":
		return errors.New("the object to create has a resourceVersion; pass one that was not read from the server, or clear it")
	default:
		return cmp.Or(c.checkType("CreateFrom", template),
			c.checkName("CreateFrom", cmp.Or(template.GetNamespace(), c.Namespace), cmp.Or(template.GetName(), c.name)))
	}
}

func (c *call) pinUID(option string, obj Object) error {
	uid := cmp.Or(obj.GetUID(), c.editor.uid)
	if c.editor.uid != "" && c.editor.uid != uid {
		return fmt.Errorf("%s and another option give different UIDs; drop one of them", option)
	}
	c.editor.uid = uid
	return c.checkName(option, obj.GetNamespace(), obj.GetName())
}

func (c *call) checkType(option string, obj Object) error {
	if t := reflect.TypeOf(obj); t != c.objectType {
		return fmt.Errorf("%s was given a %v; this method needs a %v", option, t, c.objectType)
	}
	return nil
}

func (c *call) checkName(option, namespace, name string) error {
	if name != c.name || !c.namespaceUnknown && namespace != c.Namespace {
		return fmt.Errorf("%s was given %q; pass the object that the call names", option, objectName(namespace, name))
	}
	return nil
}
