package code

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"unicode"
)

// The packages that are recognised by path, so that none has to be imported.
const (
	APIErrors         = "k8s.io/apimachinery/pkg/api/errors"
	MetaV1            = "k8s.io/apimachinery/pkg/apis/meta/v1"
	APITypes          = "k8s.io/apimachinery/pkg/types"
	Wait              = "k8s.io/apimachinery/pkg/util/wait"
	Retry             = "k8s.io/client-go/util/retry"
	ControllerRuntime = "sigs.k8s.io/controller-runtime"
	Client            = ControllerRuntime + "/pkg/client"
	ControllerUtil    = ControllerRuntime + "/pkg/controller/controllerutil"
	PkgErrors         = "github.com/pkg/errors"
	Kretry            = "github.com/retry-gen/retry-gen/kretry"
	RetryUtil         = "github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
)

// Pointee returns what t points to, or t if it is no pointer.
func Pointee(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	return types.Unalias(t)
}

// TypeName returns the declaration of t or of what t points to, or nil.
func TypeName(t types.Type) types.Object {
	if named, ok := Pointee(t).(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

// IsError reports whether t is the type error.
func IsError(t types.Type) bool { return From(TypeName(t), "", "error") }

// EndsInError reports whether t is error, or a list of results whose last is.
func EndsInError(t types.Type) bool {
	if results, ok := t.(*types.Tuple); ok {
		return results.Len() > 0 && IsError(results.At(results.Len()-1).Type())
	}
	return IsError(t)
}

// Member returns t's exported field or method of that name, or nil.
func Member(t types.Type, name string) types.Object {
	if t == nil {
		return nil
	}
	member, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	return member
}

// IsObject reports whether t is a Kubernetes object, or a pointer to one.
func IsObject(t types.Type) bool { return Member(t, "GetResourceVersion") != nil }

// IsContext reports whether t is context.Context.
func IsContext(t types.Type) bool { return From(TypeName(t), "context", "Context") }

// ReachesServer reports whether t is a context or looks like a client, with
// which a function could send requests.
func ReachesServer(t types.Type) bool {
	return IsContext(t) || Member(t, "Discovery") != nil || Member(t, "RESTClient") != nil ||
		Member(t, "Get") != nil && (Member(t, "List") != nil || Member(t, "Update") != nil)
}

// GetsClient reports whether an argument of call satisfies [ReachesServer].
func (p *Package) GetsClient(call *ast.CallExpr) bool {
	return slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return ReachesServer(p.TypeOf(arg)) })
}

// Reads reports whether call is named like a Get, and can fail.
func (p *Package) Reads(call ast.Expr) bool {
	return StartsWith(p.CalleeName(call), "Get") && EndsInError(p.TypeOf(call))
}

// PassesError reports whether call returns the error that is its first argument, and keeps nil nil.
func (p *Package) PassesError(call *ast.CallExpr) bool {
	return p.IsCallTo(call, PkgErrors, "Wrap", "Wrapf", "WithStack", "WithMessage", "WithMessagef") || p.IsCallTo(call, Client, "IgnoreNotFound")
}

// MakesError reports whether call makes an error from a message.
func (p *Package) MakesError(call *ast.CallExpr) bool {
	return p.IsCallTo(call, "fmt", "Errorf") || p.IsCallTo(call, "errors", "New") || p.IsCallTo(call, PkgErrors, "New", "Errorf")
}

// sharesMemory reports whether a copy of a value of type t can change the original.
func sharesMemory(t types.Type) bool {
	if t == nil {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return false
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool { return field.Exported() && sharesMemory(field.Type()) })
	}
	return true
}

// StartsWith reports whether the first word of a camel-case name is one of
// words, in either case. "Set" starts setReady, but not Settle.
func StartsWith(name string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return len(name) >= len(word) && strings.EqualFold(name[:len(word)], word) &&
			(len(name) == len(word) || !unicode.IsLower(rune(name[len(word)])))
	})
}
