package send_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/retry-gen/retry-gen/kretry/internal/send"
)

var errFailed = errors.New("failed")

func failWith(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

// serve returns a request to a new server, and passes each response to inspect.
func serve(t *testing.T, handler http.HandlerFunc, inspect func(*http.Response)) (*httptest.Server, func(context.Context) error) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client := &http.Client{Transport: &send.Transport{Next: server.Client().Transport}}
	return server, func(ctx context.Context) error {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPut, server.URL, nil)
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		inspect(response)
		return response.Body.Close()
	}
}

func TestDelivery(t *testing.T) {
	ignore := func(*http.Response) {}
	_, answered := serve(t, func(http.ResponseWriter, *http.Request) {}, ignore)
	_, dropped := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, ignore)
	closed, refused := serve(t, nil, ignore)
	closed.Close()
	limited := failWith(errors.New("client rate limiter Wait returned an error: would exceed context deadline"))
	repeated := func(ctx context.Context) error { return errors.Join(dropped(ctx), answered(ctx)) }

	for title, tc := range map[string]struct {
		earlier, request func(context.Context) error
		want             send.Delivery
	}{
		"a response":                           {nil, answered, send.Answered},
		"no response":                          {nil, dropped, send.Unknown},
		"a response to the second send only":   {nil, repeated, send.Unknown},
		"no connection":                        {nil, refused, send.NeverSent},
		"silence":                              {nil, failWith(errFailed), send.Untraced},
		"a write under another context":        {answered, failWith(errFailed), send.Untraced},
		"the rate limiter's refusal":           {nil, limited, send.NeverSent},
		"the same, from a client without them": {failWith(nil), limited, send.Untraced},
	} {
		var tracer send.Tracer
		if tc.earlier != nil {
			tracer.Do(t.Context(), tc.earlier)
		}
		if got := tracer.Do(t.Context(), tc.request); got.Delivery != tc.want {
			t.Errorf("%s: %+v, want delivery %d", title, got, tc.want)
		}
	}
}

func TestAContextsCauseIsNoAnswer(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	_, request := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel(errFailed)
		<-r.Context().Done()
	}, nil)
	if got := new(send.Tracer).Do(ctx, request); got.Delivery != send.Unknown || errors.Is(got.Err, errFailed) || !errors.Is(got.Err, context.Canceled) {
		t.Errorf("got %+v", got)
	}
}

func TestAFirstRequestThatItsContextEndsInSilence(t *testing.T) {
	for firesHooks, want := range map[bool]send.Delivery{false: send.Unknown, true: send.NeverSent} {
		for returned, errorOf := range map[string]func(context.Context) error{"error": context.Context.Err, "cause": context.Cause} {
			ctx, cancel := context.WithCancelCause(t.Context())
			got := (&send.Tracer{FiresHooks: firesHooks}).Do(ctx, func(ctx context.Context) error {
				cancel(errFailed)
				return errorOf(ctx)
			})
			if got.Delivery != want {
				t.Errorf("with FiresHooks = %v and the context's %s: %+v", firesHooks, returned, got)
			}
		}
	}
}

func TestNothingIsSentUnderADoneContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errFailed)
	got := new(send.Tracer).Do(ctx, func(context.Context) error {
		t.Error("the client was called")
		return nil
	})
	if got.Delivery != send.NeverSent || errors.Is(got.Err, errFailed) || !errors.Is(got.Err, context.Canceled) {
		t.Errorf("got %+v", got)
	}
}

func TestTransportShowsWhatWouldBeResent(t *testing.T) {
	for _, code := range []int{http.StatusTooManyRequests, http.StatusGatewayTimeout} {
		_, request := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(code)
			_, _ = io.WriteString(w, "not now")
		}, func(response *http.Response) {
			if response.Header.Get("Retry-After") != "" {
				t.Errorf("%d kept the header %v", code, response.Header)
			}
		})
		if got := new(send.Tracer).Do(t.Context(), request); got.Err != nil || got.RetryAfter != 7*time.Second {
			t.Errorf("%d: %+v", code, got)
		}
	}
}
