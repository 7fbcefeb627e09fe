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
	// specSource is the object that the caller took WithGeneration's number from, if known.
	specSource              Object
	requiredUID             types.UID
	generation              *int64
	idempotent, alwaysWrite bool
	writing                 writeOptions
	reportTo                *Report

	// invalid is the first reason why the call cannot work.
	invalid error
}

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
	c.refuse(c.refusal)
	applyAll(&c.settings, c.defaults)
	applyAll(&c.settings, c.writerDefaults)
	applyAll(&c.settings, contextOptions(ctx))
	applyAll(&c.settings, opts)
	c.options, c.uid = c.writing, c.requiredUID
	c.options.usePatch = c.options.usePatch || c.alwaysPatch
	for _, check := range []func() error{c.checkArguments, c.adoptFrom, c.adoptIfUnchanged, c.checkCreateFrom, c.startBackOff} {
		if c.invalid == nil {
			c.invalid = check()
		}
	}
}

func (c *call) checkArguments() error {
	switch badName, badNamespace := rest.IsValidPathSegmentName(c.name), rest.IsValidPathSegmentName(c.namespace); {
	case c.name == "":
		return errors.New("the name is empty; pass the object's metadata.name")
	case len(badName) > 0:
		return fmt.Errorf("the name %s; pass the object's metadata.name alone", strings.Join(badName, " and "))
	case len(badNamespace) > 0:
		return fmt.Errorf("the namespace %s; pass the object's metadata.namespace alone", strings.Join(badNamespace, " and "))
	case c.mutate == nil:
		return errors.New("mutate is nil; pass a function that edits the object")
	case c.get == nil || c.put == nil && !c.alwaysPatch || c.verb == verbCreateOrUpdate && c.create == nil:
		return errors.New("the binding lacks a function that this call needs; run retry-gen again")
	case c.hasOwnType && c.generation != nil:
		return fmt.Errorf("WithGeneration cannot apply to %s, which carries no generation; update the object itself", c.subresource)
	case c.hasOwnType && c.options.usePatch:
		return fmt.Errorf("WithPatch cannot apply to %s, which has a type of its own; leave the option out", c.subresource)
	case c.options.usePatch && c.patch == nil:
		return errors.New("WithPatch needs a client with a Patch method; add the verb or leave the option out")
	}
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
	if version := held.GetResourceVersion(); version != "" && version != "0" {
		if c.specSource = held; held.GetUID() != "" {
			c.held = held
		}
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
			c.checkName("CreateFrom", cmp.Or(template.GetNamespace(), c.namespace), cmp.Or(template.GetName(), c.name)))
	}
}

func (c *call) pinUID(option string, obj Object) error {
	uid := cmp.Or(obj.GetUID(), c.uid)
	if c.uid != "" && c.uid != uid {
		return fmt.Errorf("%s and another option give different UIDs; drop one of them", option)
	}
	c.uid = uid
	return c.checkName(option, obj.GetNamespace(), obj.GetName())
}

func (c *call) checkType(option string, obj Object) error {
	if t := reflect.TypeOf(obj); t != c.objectType {
		return fmt.Errorf("%s was given a %v; this method needs a %v", option, t, c.objectType)
	}
	return nil
}

func (c *call) checkName(option, namespace, name string) error {
	if name != c.name || !c.namespaceUnknown && namespace != c.namespace {
		return fmt.Errorf("%s was given %q; pass the object that the call names", option, objectName(namespace, name))
	}
	return nil
}
