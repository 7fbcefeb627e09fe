package kretry_test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/retry-gen/retry-gen/kretry"
)

// Before v0.52, x/net sends any request again when the peer resets its stream with
// PROTOCOL_ERROR. Neither client-go nor a transport wrapper sees that. The test is
// here because only the root module requires so old an x/net.
func TestAWriteThatHTTP2RepeatsIsStoredOnce(t *testing.T) {
	appendToken := func(c *corev1.ConfigMap) error {
		c.Data = map[string]string{"tokens": c.Data["tokens"] + "a"}
		return nil
	}

	server := startResettingServer(t, true, true)
	maps := server.client(t, false)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		c, err := maps.Get(t.Context(), "map", metav1.GetOptions{})
		if err == nil {
			_ = appendToken(c)
			_, err = maps.Update(t.Context(), c, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil && server.tokens() == "a" {
		t.Skip("this version of x/net does not repeat a write")
	}
	if err != nil || server.tokens() != "aa" {
		t.Fatalf("RetryOnConflict stored %q and returned %v", server.tokens(), err)
	}

	for title, tc := range map[string]struct {
		exists bool
		opts   []kretry.CallOption
	}{
		"update":    {true, nil},
		"put":       {true, []kretry.CallOption{kretry.WithPut()}},
		"coalesced": {true, []kretry.CallOption{kretry.WithCoalescer(kretry.NewCoalescer())}},
		"held":      {true, []kretry.CallOption{kretry.From(firstConfigMap())}},
		"create":    {false, nil},
	} {
		for _, wrapped := range []bool{false, true} {
			for _, afterCommit := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/wrapped=%t/afterCommit=%t", title, wrapped, afterCommit), func(t *testing.T) {
					server := startResettingServer(t, tc.exists, afterCommit)
					_, err := kretry.CreateOrUpdate(t.Context(), server.client(t, wrapped), "map", appendToken, tc.opts...)
					if server.tokens() != "a" {
						t.Errorf("stored %q, and returned %v", server.tokens(), err)
					}
					if err != nil && (!afterCommit || !errors.Is(err, kretry.ErrOutcomeUnknown)) {
						t.Errorf("a stored write was reported as: %v", err)
					}
				})
			}
		}
	}
}

// resettingServer holds one ConfigMap, and resets the stream of the first write.
// It writes its own frames, because net/http cannot be made to send PROTOCOL_ERROR.
type resettingServer struct {
	*httptest.Server
	afterCommit bool

	mu       sync.Mutex
	stored   *corev1.ConfigMap
	hasReset bool
}

func firstConfigMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "map", UID: "uid", ResourceVersion: "1"}}
}

func startResettingServer(t *testing.T, exists, afterCommit bool) *resettingServer {
	s := &resettingServer{Server: httptest.NewUnstartedServer(nil), afterCommit: afterCommit}
	if exists {
		s.stored = firstConfigMap()
	}
	s.EnableHTTP2 = true
	s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		http2.NextProtoTLS: func(_ *http.Server, conn *tls.Conn, _ http.Handler) { s.serve(conn) },
	}
	s.StartTLS()
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func (s *resettingServer) client(t *testing.T, wrapped bool) corev1client.ConfigMapInterface {
	config := &rest.Config{Host: s.URL, QPS: -1}
	config.ContentType = "application/json"
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	if wrapped {
		config.Wrap(kretry.WrapTransport)
	}
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		t.Fatal(err)
	}
	return client.ConfigMaps("default")
}

func (s *resettingServer) tokens() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stored == nil {
		return ""
	}
	return s.stored.Data["tokens"]
}

// serve answers one request at a time until the connection fails.
func (s *resettingServer) serve(conn io.ReadWriter) {
	_, err := io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
	framer := http2.NewFramer(conn, conn)
	framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	err = errors.Join(err, framer.WriteSettings())
	var method string
	var body []byte
	for err == nil {
		var frame http2.Frame
		frame, err = framer.ReadFrame()
		complete := false
		switch frame := frame.(type) {
		case *http2.SettingsFrame:
			if !frame.IsAck() {
				err = framer.WriteSettingsAck()
			}
		case *http2.MetaHeadersFrame:
			method, body, complete = frame.PseudoValue("method"), nil, frame.StreamEnded()
		case *http2.DataFrame:
			body, complete = append(body, frame.Data()...), frame.StreamEnded()
		}
		if complete {
			err = s.answer(framer, frame.Header().StreamID, method, body)
		}
	}
}

func (s *resettingServer) answer(framer *http2.Framer, stream uint32, method string, body []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if method != http.MethodGet && !s.hasReset {
		s.hasReset = true
		if s.afterCommit {
			_ = s.apply(method, body) // the client never gets the answer
		}
		return framer.WriteRSTStream(stream, http2.ErrCodeProtocol)
	}
	refusal := s.apply(method, body)
	code := http.StatusOK
	data, err := json.Marshal(s.stored)
	if refusal != nil {
		status := refusal.Status()
		status.APIVersion, status.Kind, code = "v1", "Status", int(status.Code)
		data, err = json.Marshal(status)
	}
	var header bytes.Buffer
	encoder := hpack.NewEncoder(&header)
	return errors.Join(err,
		encoder.WriteField(hpack.HeaderField{Name: ":status", Value: strconv.Itoa(code)}),
		encoder.WriteField(hpack.HeaderField{Name: "content-type", Value: "application/json"}),
		framer.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: header.Bytes(), EndHeaders: true}),
		framer.WriteData(stream, true, data),
	)
}

// apply does what the API server would, and returns its refusal or nil.
func (s *resettingServer) apply(method string, body []byte) *apierrors.StatusError {
	configMaps := corev1.Resource("configmaps")
	switch {
	case method == http.MethodPost && s.stored != nil:
		return apierrors.NewAlreadyExists(configMaps, "map")
	case method != http.MethodPost && s.stored == nil:
		return apierrors.NewNotFound(configMaps, "map")
	case method == http.MethodGet:
		return nil
	}
	if patch, err := jsonpatch.DecodePatch(body); err == nil {
		stored, _ := json.Marshal(s.stored)
		if body, err = patch.Apply(stored); err != nil {
			return apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", "", 0, false)
		}
	}
	var sent corev1.ConfigMap
	if err := json.Unmarshal(body, &sent); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if s.stored == nil {
		s.stored = firstConfigMap()
	} else if sent.ResourceVersion != s.stored.ResourceVersion {
		return apierrors.NewConflict(configMaps, "map", errors.New("the object has been modified"))
	}
	s.stored.Data = sent.Data
	s.stored.ResourceVersion += "0"
	return nil
}
