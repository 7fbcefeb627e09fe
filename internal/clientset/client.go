package clientset

import (
	"slices"
	"strings"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/syntax"
)

const gentypePackage = "k8s.io/client-go/gentype"

// A Client is the struct that implements a kind's interface, real or fake.
type Client struct {
	Name string
	// Namespace and Identity are expressions on the client c, such as "c.ns" or
	// "c.GetClient()". Each is empty if the struct has no such thing.
	Namespace, Identity string
}

// FindGetter returns the method in pkg that implements the kind's getter, or nil.
// It prefers client-gen's to that of a user's decorator.
func FindGetter(pkg *syntax.Package, kind *Kind) *syntax.Decl {
	var found *syntax.Decl
	for _, receiver := range pkg.Receivers[kind.Getter] {
		results := receiver.Methods[kind.Getter].Signature.Results
		decl := pkg.Decls[receiver.Name.Name+"."+kind.Getter]
		if len(results) == 1 && results[0].Type == kind.Interface && (found == nil || decl.File.ByClientGen && !found.File.ByClientGen) {
			found = decl
		}
	}
	return found
}

// FindClient follows the kind's getter in pkg, through any constructors, to the
// struct that it returns. The name cannot be derived: plurals have exceptions,
// and fakes were renamed in client-go 0.32. It returns nil if it finds none.
func FindClient(pkg *syntax.Package, kind *Kind) *Client {
	var followed []*syntax.Decl
	for decl := FindGetter(pkg, kind); decl != nil && !slices.Contains(followed, decl); decl = pkg.Decls[decl.Returns] {
		if t := pkg.Types[decl.Returns]; t != nil && t.Kind == types.Struct {
			return describeClient(pkg, t)
		}
		followed = append(followed, decl)
	}
	return nil
}

// describeClient goes by the struct's own fields, since one package may mix the
// output of several versions of client-gen.
func describeClient(pkg *syntax.Package, t *types.Type) *Client {
	client := &Client{Name: t.Name.Name}
	for _, field := range t.Members {
		fieldType := syntax.Deref(field.Type)
		fromGentype := field.Embedded && fieldType.Name.Package == gentypePackage
		switch {
		case fromGentype && strings.HasPrefix(field.Name, "Fake"):
			client.Namespace = "c.Namespace()"
		case fromGentype:
			client.Namespace, client.Identity = "c.GetNamespace()", "c.GetClient()"
		case field.Name == "ns" && field.Type == types.String:
			client.Namespace = "c.ns"
		case field.Name == "client":
			client.Identity = "c.client"
		case field.Name == "Fake" && pkg.Decls[fieldType.Name.Name+".Fake"] != nil:
			// The group's fake is allocated by each call of its getter; the
			// *testing.Fake inside it is the clientset's.
			client.Identity = "c.Fake.Fake"
		}
	}
	return client
}
