// Package llmtest is a local model server for tests. It speaks every provider's wire format,
// rejects what that provider rejects, and answers from a script.
package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/assistant/llm"
)

// Key is the only key that the server takes.
const Key = "a-key-for-the-test-model"

// Models names a model of each provider.
func Models() []string {
	return []string{"anthropic/claude-haiku-4-5", "openai/gpt-5", "google/gemini-3-pro", "compatible/small"}
}

// An Answer is what the model does with one request.
type Answer struct {
	// Text is streamed a word at a time.
	Thinking, Text string
	Calls          []Call
	// Status, if it is set, refuses the request. RetryAfter, in seconds, is sent in the provider's way.
	Status     int
	RetryAfter string
	// Hold, if it is set, keeps the stream open after the first word until it is closed or the client leaves.
	Hold chan struct{}
	// Break drops the connection before the answer is said to be whole. Overload reports a failure there.
	Break, Overload bool
	// Cut ends the answer as the limit on output does.
	Cut bool
}

// A Call asks for a tool. Its arguments need not be JSON.
type Call struct{ Name, Arguments string }

// A Request is one that the server accepted.
type Request struct {
	Body, Instructions string
	Tools              []string
	// Said holds the person's messages, and Results those of the tools, the oldest first.
	Said, Results []string
	// AfterResults says that the newest message is a tool's result.
	AfterResults bool
}

// A Server stands in for all the providers. A request that it rejects as malformed also fails the test.
type Server struct {
	URL string
	t   testing.TB

	mu       sync.Mutex
	script   []Answer
	respond  func(Request) Answer
	requests []Request
	longest  int
	// issued maps each signature that was given out to what it is bound to. signed holds the ids of calls that came with one.
	issued, signed map[string]string
}

// New starts a server that gives the answers in order, until the test ends.
func New(t testing.TB, script ...Answer) *Server {
	s := &Server{t: t, script: script, issued: map[string]string{}, signed: map[string]string{}}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler("X-Api-Key", "", (*exchange).readAnthropic, (*exchange).writeAnthropic))
	mux.Handle("POST /v1/responses", s.handler("Authorization", "Bearer ", (*exchange).readResponses, (*exchange).writeResponses))
	mux.Handle("POST /v1/chat/completions", s.handler("Authorization", "Bearer ", (*exchange).readCompletions, (*exchange).writeCompletions))
	mux.Handle("POST /v1/models/{method}", s.handler("X-Goog-Api-Key", "", (*exchange).readGemini, (*exchange).writeGemini))
	mux.HandleFunc("GET /ollama/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Ollama is running") })
	mux.Handle("POST /ollama/api/chat", s.handler("Authorization", "Bearer ", (*exchange).readOllama, (*exchange).writeOllama))
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Script adds answers.
func (s *Server) Script(answers ...Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, answers...)
}

// Respond has a function answer whenever the script is used up.
func (s *Server) Respond(respond func(Request) Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.respond = respond
}

// Limit refuses requests of more than size bytes, as too long for the model.
func (s *Server) Limit(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.longest = size
}

// Requests returns those accepted so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Request(nil), s.requests...)
}

// Last returns the newest request.
func (s *Server) Last() Request {
	requests := s.Requests()
	return requests[len(requests)-1]
}

// Model returns the named model on this server.
func (s *Server) Model(name string) llm.Model {
	provider, id, _ := strings.Cut(name, "/")
	return llm.Model{Provider: provider, ID: id, BaseURL: s.URL, Key: Key}
}

// Ollama returns a model on the part of this server that stands in for Ollama.
func (s *Server) Ollama() llm.Model {
	return llm.Model{Provider: "compatible", ID: "small", BaseURL: strings.TrimSuffix(s.URL, "/v1") + "/ollama/v1", Key: Key}
}

// Files returns the toolrack.toml and .env of a project that uses the named model on this server.
// The first ends inside [assistant].
func (s *Server) Files(name string) map[string]string {
	return map[string]string{
		"toolrack.toml": fmt.Sprintf("[assistant]\nmodel = %q\nbase_url = %q\nkey = \"${TEST_MODEL_KEY}\"\n", name, s.URL),
		".env":          "TEST_MODEL_KEY=" + Key + "\n",
	}
}

type object = map[string]any

// An exchange is one request and its answer.
type exchange struct {
	*Server
	w       http.ResponseWriter
	r       *http.Request
	body    gjson.Result
	request Request
	answer  Answer
	// fault is the first reason to reject the request, and tooLong the provider's words for one past its window.
	fault, tooLong string
	// bound is what the answer's signature will hold for.
	bound, signature string
	callIDs          []string
	// waiting holds the calls that have no result yet.
	waiting map[string]bool
	// jsonLines sends each event as a line, in place of a server-sent event.
	jsonLines bool
}

func (s *Server) handler(header, scheme string, read, write func(*exchange)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part of one is not JSON
		x := &exchange{Server: s, w: w, r: r, body: gjson.ParseBytes(body), request: Request{Body: string(body)}, waiting: map[string]bool{}}
		if given := r.Header.Get(header); given != scheme+Key {
			x.refuse(http.StatusUnauthorized, "incorrect API key: "+given)
			return
		}
		if status, message := x.accept(read); status != 0 {
			x.refuse(status, message)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		write(x)
	}
}

// accept checks the request and picks its answer, or says how to refuse it.
func (x *exchange) accept(read func(*exchange)) (status int, message string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.need(gjson.Valid(x.request.Body), "the body is not JSON")
	read(x)
	x.answered()
	switch {
	case x.fault != "":
		x.t.Errorf("%s rejects the request: %s\n%.2000s", x.r.URL.Path, x.fault, x.request.Body)
		return http.StatusBadRequest, x.fault
	case x.longest > 0 && len(x.request.Body) > x.longest:
		return http.StatusBadRequest, x.tooLong
	case len(x.script) > 0:
		x.answer, x.script = x.script[0], x.script[1:]
	case x.respond != nil:
		x.answer = x.respond(x.request)
	default:
		x.t.Errorf("the script has no answer for request %d", len(x.requests)+1)
		return http.StatusBadRequest, "the script has no more answers"
	}
	x.requests = append(x.requests, x.request)
	x.signature = fmt.Sprintf("signature-%d", len(x.requests))
	x.issued[x.signature] = x.bound
	for i := range x.answer.Calls {
		x.callIDs = append(x.callIDs, fmt.Sprintf("call_%d_%d", len(x.requests), i))
		if x.answer.Thinking != "" {
			x.signed[x.callIDs[i]] = x.bound
		}
	}
	return x.answer.Status, http.StatusText(x.answer.Status)
}

func (x *exchange) refuse(status int, message string) {
	failure := object{"message": message}
	if after := x.answer.RetryAfter; after != "" && x.r.PathValue("method") != "" {
		failure["details"] = []object{{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": after + "s"}}
	} else if after != "" {
		x.w.Header().Set("Retry-After", after)
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	json.NewEncoder(x.w).Encode(object{"error": failure}) //nolint:errcheck // The client may have left.
}

func (x *exchange) send(event object) {
	if kind, named := event["type"]; named {
		fmt.Fprintf(x.w, "event: %s\n", kind)
	}
	data, _ := json.Marshal(event) // a script's text always encodes
	if x.jsonLines {
		fmt.Fprintf(x.w, "%s\n", data)
	} else {
		fmt.Fprintf(x.w, "data: %s\r\n\r\n", data)
	}
	x.w.(http.Flusher).Flush()
}

// speak sends the text a word at a time.
func (x *exchange) speak(event func(word string) object) {
	for i, word := range strings.SplitAfter(x.answer.Text, " ") {
		x.send(event(word))
		if i == 0 && x.answer.Hold != nil {
			select {
			case <-x.answer.Hold:
			case <-x.r.Context().Done():
			}
		}
	}
}

// mishap ends a stream that is scripted to fail.
func (x *exchange) mishap(overloaded object) {
	if x.answer.Overload {
		x.send(overloaded)
	}
	if x.answer.Overload || x.answer.Break {
		panic(http.ErrAbortHandler)
	}
}

// halves parts arguments as a stream does.
func halves(arguments string) []string {
	runes := []rune(arguments)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func (x *exchange) usage() (input, output int) {
	return len(x.request.Body) / 4, 1 + len(x.answer.Text)/4
}

// ending picks the provider's word for how the answer ends.
func (x *exchange) ending(whole, calls, cut string) string {
	switch {
	case x.answer.Cut:
		return cut
	case len(x.answer.Calls) > 0:
		return cmp.Or(calls, whole)
	}
	return whole
}
