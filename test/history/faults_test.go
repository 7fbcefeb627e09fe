package history_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	"github.com/retry-gen/retry-gen/test/internal/faultproxy"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomFault breaks about one request in four.
func (s setup) randomFault(random *rand.Rand, method string) faultproxy.Fault {
	code := pick(random, 500, 503, 504)
	lateBy := time.Duration(random.IntN(30)) * time.Millisecond
	ambiguous := []faultproxy.Fault{faultproxy.Answer(code), faultproxy.AnswerText(pick(random, 408, 499)), faultproxy.Reset, faultproxy.Drop}
	ambiguous = append(ambiguous, faultproxy.Redirect(pick(random, 301, 302, 303)))
	// No version guards a create, so client-go's own resend stores it again after a deletion.
	// Only WrapTransport can stop that resend.
	if s.transport.Wrapped || !s.deletes || method != http.MethodPost {
		ambiguous = append(ambiguous, faultproxy.AnswerRetryAfter(code, 0))
	}
	breaks := pick(random, ambiguous...)
	choices := []faultproxy.Fault{
		pick(random, faultproxy.Answer(429), faultproxy.AnswerRetryAfter(429, 0)), faultproxy.Truncate, faultproxy.Answer(code), faultproxy.Answer(409),
		breaks, faultproxy.AfterCommit(breaks), faultproxy.Hold(func() { time.Sleep(lateBy) }, breaks),
	}
	if method == http.MethodGet {
		choices = choices[:3] // client-go sleeps a second after a broken read
	}
	if roll := random.IntN(30); roll < len(choices) {
		return choices[roll]
	}
	return faultproxy.Pass
}

// causes are what a context may be canceled with. In an errgroup, that is another
// worker's error, which looks like an answer to this call's own request.
var causes = []error{
	context.Canceled,
	apierrors.NewNotFound(examplev1.Resource("widgets"), "sibling"),
	apierrors.NewConflict(examplev1.Resource("widgets"), "sibling", nil),
	apierrors.NewAlreadyExists(examplev1.Resource("widgets"), "sibling"),
	apierrors.NewTooManyRequests("sibling", 0),
}
