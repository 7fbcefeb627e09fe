package kretry

import (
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

	from          Object
	requiredUID   types.UID
	generation    *int64
	idempotent    bool
	alwaysWrite   bool
	usePatch      bool
	updateOptions metav1.UpdateOptions
	reportTo      *Report

	// invalid is the first reason why the call cannot work.
	invalid error
}

func (s *settings) refuse(err error) {
	if s.invalid == nil {
		s.invalid = err
	}
}

func (s *settings) dryRun() bool { return len(s.updateOptions.DryRun) > 0 }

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
	applyAll(&c.settings, c.defaults)
	applyAll(&c.settings, contextOptions(ctx))
	applyAll(&c.settings, opts)
	c.refuse(c.checkArguments())
	c.refuse(c.adoptHeld())
	c.refuse(c.startBackOff())
}

func (c *call) checkArguments() error {
	switch problems := rest.IsValidPathSegmentName(c.name); {
	case c.name == "":
		return errors.New("the name is empty; pass the object's metadata.name")
	case len(problems) > 0:
		return fmt.Errorf("the name %s; pass the object's metadata.name alone", strings.Join(problems, " and "))
	case c.mutate == nil:
		return errors.New("mutate is nil; pass a function that edits the object")
	case c.get == nil || c.put == nil || c.verb == verbCreateOrUpdate && c.create == nil:
		return errors.New("the binding lacks a function that this call needs; run retry-gen again")
	case c.view && c.generation != nil:
		return fmt.Errorf("WithGeneration cannot apply to %s, which carries no generation; update the object itself", c.subresource)
	case c.view && c.usePatch:
		return fmt.Errorf("WithPatch cannot apply to %s, which has a type of its own; leave the option out", c.subresource)
	case c.usePatch && c.patch == nil:
		return errors.New("WithPatch needs a client with a Patch method; add the verb or leave the option out")
	}
	return nil
}

// adoptHeld pins the UID that the caller supplied, and keeps From's object as
// the first base if a write from it would be conditional.
func (c *call) adoptHeld() error {
	c.uid = c.requiredUID
	held := c.from
	if held == nil {
		return nil
	}
	if t := reflect.TypeOf(held); t != c.objectType {
		return fmt.Errorf("From was given a %v; this method needs a %v", t, c.objectType) //nolint:staticcheck // From is a name.
	}
	if isNil(held) || held.GetName() == "" && held.GetUID() == "" {
		return nil
	}
	if held.GetName() != c.name || !c.namespaceUnknown && held.GetNamespace() != c.namespace {
		return fmt.Errorf("From was given %q; pass the object that the call names", objectName(held.GetNamespace(), held.GetName())) //nolint:staticcheck // From is a name.
	}
	if held.GetUID() == "" {
		return nil
	}
	if c.uid != "" && c.uid != held.GetUID() {
		return errors.New("WithUID and From give different UIDs; drop one of them")
	}
	c.uid = held.GetUID()
	if version := held.GetResourceVersion(); version != "" && version != "0" {
		c.held = held
	}
	return nil
}
