// Package loops has a sound retry loop of each shape that retry-fix rewrites.
// The directory "loops" is written by hand, and "rewritten" is what retry-fix
// makes of it: run "go test -run TestRewrite -update" after a change.
package loops

import "github.com/retry-gen/retry-gen/test/vet/env"

// All lists the loops by name.
var All = map[string]env.Loop{
	"embeddedClient":         embeddedClient,
	"structVariable":         structVariable,
	"declaredForTheLoop":     declaredForTheLoop,
	"lastWord":               lastWord,
	"outerObject":            outerObject,
	"outerCopy":              outerCopy,
	"readAtTheTop":           readAtTheTop,
	"shadowedNames":          shadowedNames,
	"errIsWatched":           errIsWatched,
	"textbook":               textbook,
	"earlyReturns":           earlyReturns,
	"generatedStatusOfCopy":  generatedStatusOfCopy,
	"conditionalWrite":       conditionalWrite,
	"namedResult":            namedResult,
	"goneIsFine":             goneIsFine,
	"readsInHelper":          readsInHelper,
	"onlyReadMayFindNothing": onlyReadMayFindNothing,
	"sharedKey":              sharedKey,
	"anyKind":                anyKind,
	"objectInField":          objectInField,
	"keyFromAQueue":          keyFromAQueue,
	"originalOnlyInAMessage": originalOnlyInAMessage,
}
