package hostapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
)

// A server is a loopback HTTP server that remembers what it was sent. Unless a test adds routes,
// it answers /redirect with a redirect and anything else with the text of the request.
type server struct {
	*httptest.Server
	*http.ServeMux
	host string
	mu   sync.Mutex
	log  strings.Builder
}

func newServer(t testing.TB) *server {
	s := &server{ServeMux: http.NewServeMux()}
	s.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		var text strings.Builder
		fmt.Fprintf(&text, "%s %s\nHost: %s\n", r.Method, r.RequestURI, r.Host)
		_ = r.Header.Write(&text)
		_, _ = io.Copy(&text, r.Body)
		s.mu.Lock()
		s.log.WriteString(text.String())
		s.mu.Unlock()
		w.Header().Set("X-Target", r.RequestURI)
		_, _ = io.WriteString(w, text.String())
	})
	s.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusFound
		_, _ = fmt.Sscan(r.URL.Query().Get("status"), &status)
		w.Header().Set("Location", r.URL.Query().Get("to"))
		w.WriteHeader(status)
	})
	s.Server = httptest.NewServer(s.ServeMux)
	s.host = s.Listener.Addr().String()
	t.Cleanup(s.Close)
	return s
}

func (s *server) saw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func newSession(t testing.TB, toolset config.Toolset) *Session {
	session := NewSession(guard.New(guard.Options{Toolset: toolset}))
	t.Cleanup(session.Close)
	return session
}

func granting(hosts ...string) config.Toolset { return config.Toolset{Allow: config.Allow{Net: hosts}} }

// ask makes a request as a worker does.
func ask[T any](s *Scope, op string, args any, body string) (value T, out string, failure *Error) {
	encoded, _ := json.Marshal(args)
	raw, bytes, failure := s.Serve(op, encoded, []byte(body))
	if raw != nil {
		if err := json.Unmarshal(raw, &value); err != nil {
			panic(err)
		}
	}
	return value, string(bytes), failure
}

func fetchAll(s *Scope, args sendArgs, body string) (responseHead, string, *Error) {
	head, first, failure := ask[responseHead](s, "http.send", args, body)
	pieces := []string{first}
	for last := head.Handle == 0; failure == nil && !last; {
		var piece string
		last, piece, failure = ask[bool](s, "http.read", readArgs{Handle: head.Handle, Whole: true}, "")
		pieces = append(pieces, piece)
	}
	return head, strings.Join(pieces, ""), failure
}

// upload streams a body in the given pieces.
func upload(s *Scope, args sendArgs, pieces ...string) (string, *Error) {
	args.Handle, _, _ = ask[int](s, "http.open", map[string]bool{"upload": true}, "")
	go func() {
		for i, piece := range pieces {
			_, _, _ = ask[any](s, "http.write", writeArgs{Handle: args.Handle, End: i == len(pieces)-1}, piece)
		}
	}()
	_, text, failure := fetchAll(s, args, "")
	return text, failure
}

// outcome spells a result for comparison.
func outcome(text string, failure *Error) string {
	if failure != nil {
		return failure.Code + ": " + failure.Message
	}
	return text
}

// expect checks that text has each of the wanted parts, and lacks each that starts with "!".
func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, negated := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == negated {
			t.Errorf("expected %q of:\n%.2000s", part, text)
		}
	}
}
