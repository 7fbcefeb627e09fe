// Package templates holds the text of the code that retry-gen writes.
package templates

import "embed"

// FS holds the templates, in the syntax of text/template. Their names and the
// data that they take are private to package generators, and may change.
//
//go:embed *.tmpl
var FS embed.FS
