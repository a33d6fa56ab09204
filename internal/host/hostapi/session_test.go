package hostapi

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestBadRequests(t *testing.T) {
	scope := newSession(t, config.Toolset{}).NewScope("probe")
	opened, _, _ := ask[int](scope, "http.open", nil, "")
	for _, c := range []struct{ op, args, want string }{
		{"no.such", "", "ERR_NOT_SUPPORTED"},
		{"http.send", `{"url":5}`, "ERR_INVALID_ARG_TYPE"},
		{"http.send", `{`, "ERR_INVALID_ARG_TYPE"},
		{"http.read", `{"handle":99}`, "EBADF"},
		{"http.read", fmt.Sprintf(`{"handle":%d}`, opened), "no response yet"},
		{"http.write", fmt.Sprintf(`{"handle":%d}`, opened), "not opened for a streamed body"},
		{"form.parse", `{"type":"multipart/form-data; boundary=x"}`, "Failed to parse"},
	} {
		_, _, failure := scope.Serve(c.op, []byte(c.args), nil)
		expect(t, outcome("", failure), c.want)
	}
}

func TestDenialsAreDistinctAndBounded(t *testing.T) {
	file := ""
	for i := range 2 * maxDenials {
		file += fmt.Sprintf("NAME_%d=x\n", i)
	}
	env, err := config.LoadEnv(testenv.Project(t, map[string]string{".env": file}))
	if err != nil {
		t.Fatal(err)
	}
	scope := NewSession(guard.New(guard.Options{Env: env})).NewScope("probe")
	for i := range 4 * maxDenials {
		for _, name := range []string{"NOT_IN_FILE", fmt.Sprint("NAME_", i/2)} {
			_, _, _ = ask[any](scope, "env.withheld", map[string]string{"name": name}, "")
		}
	}
	denials := scope.End(false)
	if len(denials) != maxDenials {
		t.Fatalf("%d denials", len(denials))
	}
	expect(t, denials[1].Message("probe"), "probe may not read the variable NAME_1.", "toolrack allow env NAME_1")
}

func TestStoppingAbortsRequests(t *testing.T) {
	for name, stop := range map[string]func(*Scope, int){
		"cancelled call": func(s *Scope, _ int) { s.End(true) },
		"closed session": func(s *Scope, _ int) { s.End(false); s.session.Close() },
		"closed handle":  func(s *Scope, handle int) { _, _, _ = ask[any](s, "close", handleArgs{handle}, "") },
	} {
		for _, stage := range []string{"head", "body"} {
			t.Run(name+" awaiting "+stage, func(t *testing.T) {
				up := newServer(t)
				arrived, left := make(chan struct{}), make(chan struct{})
				up.HandleFunc("/hang", func(w http.ResponseWriter, r *http.Request) {
					if stage == "body" {
						w.(http.Flusher).Flush()
					}
					close(arrived)
					<-r.Context().Done()
					close(left)
				})
				scope := newSession(t, granting(up.host)).NewScope("probe")
				handle, _, _ := ask[int](scope, "http.open", nil, "")
				go func() { <-arrived; stop(scope, handle) }()
				if _, _, failure := fetchAll(scope, sendArgs{URL: up.URL + "/hang", Handle: handle}, ""); failure == nil {
					t.Error("the request succeeded")
				}
				<-left
			})
		}
	}
}

func TestRequestOutlivesItsCall(t *testing.T) {
	up := newServer(t)
	scope := newSession(t, granting(up.host)).NewScope("probe")
	up.HandleFunc("/late", func(w http.ResponseWriter, _ *http.Request) {
		scope.End(false)
		_, _ = io.WriteString(w, "answered")
	})
	_, text, failure := fetchAll(scope, sendArgs{URL: up.URL + "/late"}, "")
	expect(t, outcome(text, failure), "answered")
}

func TestLimitOnWhatRequestsCarry(t *testing.T) {
	const size = maxRequestBytes / 4
	scope := newSession(t, config.Toolset{}).NewScope("probe")
	for range 4 {
		if err := scope.begin(size); err != nil {
			t.Fatal(err)
		}
	}
	_, _, refusal := fetchAll(scope, sendArgs{URL: "data:,a"}, "x")
	expect(t, outcome("", refusal), "ERR_TOO_MANY_REQUESTS")
	if _, _, failure := ask[any](scope, "close", handleArgs{1}, ""); failure != nil {
		t.Errorf("a notice was refused: %v", failure)
	}
	scope.finish(size)
	_, text, failure := fetchAll(scope, sendArgs{URL: "data:,room"}, "x")
	expect(t, outcome(text, failure), "room")
}

type counted struct{ closed *int }

func (c counted) Close() error { *c.closed++; return nil }

func TestHandleLimit(t *testing.T) {
	for life, want := range map[lifetime]struct{ closedAtEnd, closedForRoom int }{
		untilCallEnds: {maxHandles, 0},
		untilIdle:     {0, maxHandles},
		untilClosed:   {0, 0},
	} {
		session, closed := newSession(t, config.Toolset{}), 0
		first, second := session.NewScope("first"), session.NewScope("second")
		for range maxHandles {
			if _, err := first.hold(counted{&closed}, life); err != nil {
				t.Fatal(err)
			}
		}
		_, _, failure := ask[int](second, "http.open", nil, "")
		expect(t, outcome("", failure), "EMFILE", "Read or close some")

		first.End(false)
		atEnd := closed
		_, _, failure = ask[int](second, "http.open", nil, "")
		if atEnd != want.closedAtEnd || closed-atEnd != want.closedForRoom || (failure != nil) != (life == untilClosed) {
			t.Errorf("lifetime %d: %d closed at the end, %d in all, then %v", life, atEnd, closed, failure)
		}
		if session.Close(); closed != maxHandles {
			t.Errorf("lifetime %d: %d closed with the session", life, closed)
		}
	}
}
