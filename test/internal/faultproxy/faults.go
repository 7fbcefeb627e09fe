package faultproxy

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Fault is what becomes of one request. Unless it says otherwise, the request
// does not reach the server.
type Fault func(*exchange)

// Pass forwards the request and its answer.
func Pass(x *exchange) { x.relay(1) }

// Truncate forwards the request, and breaks off in the middle of the answer.
func Truncate(x *exchange) {
	x.relay(2)
	_ = http.NewResponseController(x.w).Flush()
	panic(http.ErrAbortHandler)
}

// relay sends the first 1/divisor of the server's answer.
func (x *exchange) relay(divisor int) {
	resp, err := x.forward()
	if err != nil {
		http.Error(x.w, "the server cannot be reached", http.StatusBadGateway)
		return
	}
	maps.Copy(x.w.Header(), resp.header)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(resp.body)))
	x.w.WriteHeader(resp.code)
	_, _ = x.w.Write(resp.body[:len(resp.body)/divisor])
}

// Drop closes the connection without an answer.
func Drop(x *exchange) {
	_ = x.connection().Close()
	panic(http.ErrAbortHandler)
}

// Reset resets the HTTP/2 stream, or the TCP connection under HTTP/1.1.
func Reset(x *exchange) {
	if x.r.ProtoMajor == 1 {
		_ = x.connection().SetLinger(0)
		_ = x.connection().Close()
	}
	panic(http.ErrAbortHandler)
}

func (x *exchange) connection() *net.TCPConn {
	return x.r.Context().Value(connectionKey{}).(*tls.Conn).NetConn().(*net.TCPConn)
}

// Hang gives no answer until the client gives up.
func Hang(x *exchange) {
	<-x.r.Context().Done()
	panic(http.ErrAbortHandler)
}

// Answer answers with a Status of this code.
func Answer(code int) Fault {
	return func(x *exchange) {
		status := apierrors.NewGenericServerResponse(code, x.r.Method, schema.GroupResource{}, "", "", 0, false).Status()
		status.Message = "injected " + strconv.Itoa(code)
		x.answer(status)
	}
}

// DenyByRole answers as RBAC does for a role that lacks verb on resource.
func DenyByRole(verb string, resource schema.GroupResource) Fault {
	cause := fmt.Errorf(`User "limited" cannot %s resource %q in API group %q`, verb, resource.Resource, resource.Group) //nolint:staticcheck // These are the server's words.
	return func(x *exchange) { x.answer(apierrors.NewForbidden(resource, "", cause).Status()) }
}

func (x *exchange) answer(status metav1.Status) {
	status.APIVersion, status.Kind = "v1", "Status"
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(x.w).Encode(status)
}

// AnswerRetryAfter is like Answer, with a Retry-After header.
func AnswerRetryAfter(code, seconds int) Fault {
	return func(x *exchange) {
		x.w.Header().Set("Retry-After", strconv.Itoa(seconds))
		Answer(code)(x)
	}
}

// AnswerText answers with this code and no Status, as a load balancer does.
func AnswerText(code int) Fault {
	return func(x *exchange) { http.Error(x.w, "injected "+strconv.Itoa(code), code) }
}

// Redirect sends the client back to the same URL with this code.
func Redirect(code int) Fault {
	return func(x *exchange) { http.Redirect(x.w, x.r, x.r.URL.RequestURI(), code) }
}

// AfterCommit lets the server handle the request, and hides its answer behind then.
func AfterCommit(then Fault) Fault {
	return func(x *exchange) {
		_, _ = x.forward()
		then(x)
	}
}

// Hold shows the client then, and forwards the request late, once wait returns.
func Hold(wait func(), then Fault) Fault {
	return func(x *exchange) {
		held := &exchange{proxy: x.proxy, r: x.r.Clone(x.r.Context()), body: x.body}
		x.proxy.late.RLock()
		go func() {
			defer held.proxy.late.RUnlock()
			wait()
			_, _ = held.forward()
		}()
		then(x)
	}
}

// Do runs action, such as a rival's write, before then.
func Do(action func(), then Fault) Fault {
	return func(x *exchange) {
		action()
		then(x)
	}
}
