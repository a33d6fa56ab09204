package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/tool"
)

// These end the session id of a client that opens links, and of one that shows forms. It could claim as much in any case.
const linksSuffix, asksSuffix = ".links", ".asks"

// mostLevels bounds the sessions whose log level is remembered.
const mostLevels = 10_000

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

func newSessionID(capabilities *mcp.ClientCapabilities) string {
	id := rand.Text()
	if opensLinks(capabilities) {
		id += linksSuffix
	}
	if canAsk(capabilities) {
		id += asksSuffix
	}
	return id
}

// oldClients is what HTTP clients of the older revisions need from one request to the next, and the SDK
// offers only with stored sessions. Replicas keep theirs alike by a [note].
type oldClients struct {
	mu     sync.Mutex
	levels map[sessionKey]int
	// questions holds where to send the answer to each open question, by the id of its request.
	questions map[string]question
}

type sessionKey struct{ tenant, user, id string }

func (k sessionKey) asks() bool { return strings.HasSuffix(k.id, asksSuffix) }

func (k sessionKey) opensLinks() bool { return strings.Contains(k.id, linksSuffix) }

// elicits reports whether the client may be sent a request of either kind during a call.
func (k sessionKey) elicits() bool { return k.asks() || k.opensLinks() }

type question struct {
	session sessionKey
	answer  chan *mcp.ElicitResult
}

func sessionOf(r *http.Request) sessionKey {
	caller := tool.CallerFrom(r.Context())
	return sessionKey{caller.Tenant, caller.User, r.Header.Get(sessionHeader)}
}

// setLevel remembers a session's log level. Any other word forgets it.
func (o *oldClients) setLevel(session sessionKey, level string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.levels, session)
	rank := slices.Index(logLevels, level)
	if rank < 0 || session.id == "" || len(session.id) > 64 {
		return
	}
	makeRoom(o.levels, mostLevels)
	o.levels[session] = rank
}

// makeRoom forgets any sessions until there are fewer than most.
func makeRoom[V any](sessions map[sessionKey]V, most int) {
	for other := range sessions {
		if len(sessions) < most {
			break
		}
		delete(sessions, other)
	}
}

func (o *oldClients) level(session sessionKey) (rank int, set bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	rank, set = o.levels[session]
	return rank, set
}

// deliver reports whether id is that of an open question of the session, which the reply then answers.
func (o *oldClients) deliver(session sessionKey, id string, reply *mcp.ElicitResult) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	open, ok := o.questions[id]
	if !ok || open.session != session {
		return false
	}
	delete(o.questions, id)
	open.answer <- reply
	return true
}

// An oldClient is the HTTP response to one call of such a client. The SDK writes each of
// its events at once, so ours can go between them.
type oldClient struct {
	http.ResponseWriter
	all     *oldClients
	session sessionKey
	// streamed says that the response is events, and not one JSON body.
	streamed bool

	mu     sync.Mutex
	closed bool
}

type oldClientKey struct{}

func (c *oldClient) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return 0, errors.New("the response has ended")
	}
	return c.ResponseWriter.Write(data)
}

func (c *oldClient) WriteHeader(status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ResponseWriter.WriteHeader(status)
}

// FlushError is what [http.ResponseController] looks for.
func (c *oldClient) FlushError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	return http.NewResponseController(c.ResponseWriter).Flush()
}

// close keeps a call that outlasts its request from writing.
func (c *oldClient) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
}

// send writes a request, or without an id a notification.
func (c *oldClient) send(id, method string, params any) error {
	message, err := json.Marshal(struct {
		JSONRPC string `json:"jsonrpc"`
		ID      string `json:"id,omitempty"`
		Method  string `json:"method"`
		Params  any    `json:"params"`
	}{"2.0", id, method, params})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(c, "event: message\ndata: %s\n\n", message); err != nil {
		return err
	}
	return c.FlushError()
}

func (c *oldClient) wants(level string) bool {
	least, set := c.all.level(c.session)
	return c.streamed && set && slices.Index(logLevels, level) >= least
}

func (c *oldClient) elicit(ctx context.Context, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	id, answer := rand.Text(), make(chan *mcp.ElicitResult, 1)
	c.all.mu.Lock()
	c.all.questions[id] = question{c.session, answer}
	c.all.mu.Unlock()
	defer func() {
		c.all.mu.Lock()
		defer c.all.mu.Unlock()
		delete(c.all.questions, id)
	}()
	if err := c.send(id, "elicitation/create", params); err != nil {
		return nil, err
	}
	select {
	case reply := <-answer:
		if reply.Action == "" {
			return nil, errors.New("the client could not ask")
		}
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
