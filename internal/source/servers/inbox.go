package servers

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	// longestLog bounds a line of a server's log, and the message of its progress.
	longestLog = 8 << 10
	// abandonedFor is how long a server may still be working on a call that was given up.
	abandonedFor = time.Minute
)

// An inbox takes what a server sends of its own accord in one session, and passes it to the call that it is about.
//
// Several callers share a session, and on standard streams a log or question does not name its call. One that could be
// another person's is not passed on.
type inbox struct {
	mount  *mount
	redact func([]byte) []byte
	// personal is set for a session that has one person's credentials.
	personal bool
	// ended is closed with the session.
	ended    <-chan struct{}
	logLevel sync.Once

	mu   sync.Mutex
	last int
	// calls are in the order in which they began.
	calls []*openCall
	// questions holds the call of each request of the server's whose transport could tell.
	questions map[jsonrpc.ID]*openCall
	// first is the first person served, and shared is set once there has been another.
	first  person
	shared bool

	// subscribing orders the requests that subscribe and unsubscribe. Watchers are guarded by mu.
	subscribing sync.Mutex
	watchers    map[string]map[*func()]bool
}

type person struct{ tenant, user string }

// An openCall is a request that the server may be working on.
type openCall struct {
	tool.Call
	ctx    context.Context
	person person
	// token is its progress token.
	token string
}

type openCallKey struct{}

// open returns the context in which to send the call's requests, until done is called.
func (in *inbox) open(ctx context.Context, call tool.Call) (_ context.Context, c *openCall, done func()) {
	caller := tool.CallerFrom(ctx)
	c = &openCall{Call: call, ctx: ctx, person: person{caller.Tenant, caller.User}}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.last++; in.last == 1 {
		in.first = c.person
	}
	c.token, in.shared, in.calls = strconv.Itoa(in.last), in.shared || c.person != in.first, append(in.calls, c)
	remove := func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.calls = slices.DeleteFunc(in.calls, func(other *openCall) bool { return other == c })
		maps.DeleteFunc(in.questions, func(_ jsonrpc.ID, of *openCall) bool { return of == c })
	}
	return context.WithValue(ctx, openCallKey{}, c), c, func() {
		if ctx.Err() != nil {
			time.AfterFunc(abandonedFor, remove)
		} else {
			remove()
		}
	}
}

// latest returns the newest call that is running and fits. in.mu is held.
func (in *inbox) latest(fits func(*openCall) bool) *openCall {
	for _, c := range slices.Backward(in.calls) {
		if c.ctx.Err() == nil && fits(c) {
			return c
		}
	}
	return nil
}

// hear is handed each request and notification before the SDK is, which could let a call's result overtake its progress.
// from is the context of the call that the message came for, where the transport knows it.
func (in *inbox) hear(from context.Context, message *jsonrpc.Request) {
	c, _ := from.Value(openCallKey{}).(*openCall)
	switch message.Method {
	case "notifications/progress":
		in.progress(message.Params)
	case "notifications/message":
		in.log(c, message.Params)
	case "elicitation/create":
		in.mu.Lock()
		defer in.mu.Unlock()
		if slices.Contains(in.calls, c) {
			in.questions[message.ID] = c
		}
	}
}

func (in *inbox) progress(params json.RawMessage) {
	var update mcp.ProgressNotificationParams
	if json.Unmarshal(params, &update) != nil {
		return
	}
	in.mu.Lock()
	c := in.latest(func(c *openCall) bool { return update.ProgressToken == any(c.token) && c.Progress != nil })
	in.mu.Unlock()
	if c != nil {
		c.Progress(tool.Progress{Done: update.Progress, Total: update.Total, Message: in.excerpt(update.Message)})
	}
}

func (in *inbox) log(c *openCall, params json.RawMessage) {
	var entry struct {
		Level string
		Data  json.RawMessage
	}
	if json.Unmarshal(params, &entry) != nil {
		return
	}
	line := tool.Log{Level: entry.Level, Text: in.excerpt(tool.Result{Value: entry.Data}.Text())}
	switch entry.Level {
	case "debug", "warning", "error":
	case "critical", "alert", "emergency":
		line.Level = "error"
	default:
		line.Level = "info"
	}
	in.mu.Lock()
	if c == nil && !in.shared && len(in.calls) == 1 && in.calls[0].ctx.Err() == nil {
		c = in.calls[0]
	}
	// A guess will do for the person who is waiting, but not for the record.
	listener := c
	if c == nil && !in.shared {
		listener = in.latest(func(c *openCall) bool { return c.Log != nil })
	}
	in.mu.Unlock()
	var id string
	if c != nil {
		id = c.ID
		guard.TrailOf(c.ctx).Logged(line)
	}
	if listener != nil && listener.Log != nil {
		listener.Log(line)
	} else {
		in.mount.spec.Log.Debug(line.Text, "server", in.mount.spec.Server.Name, "id", id)
	}
}

func (in *inbox) excerpt(text string) string {
	return truncate.Bytes(string(in.redact([]byte(text))), longestLog, "…")
}

// elicit answers a question that a server of an older revision asks while a call is open.
func (in *inbox) elicit(ctx context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	in.mu.Lock()
	c := in.questions[request.ID]
	delete(in.questions, request.ID)
	unclear := c == nil && slices.ContainsFunc(in.calls, func(other *openCall) bool { return other.person != in.calls[0].person })
	if c == nil {
		c = in.latest(func(c *openCall) bool { return core.ElicitorFrom(c.ctx) != nil })
	}
	in.mu.Unlock()
	switch {
	case unclear:
		return nil, errors.New("toolrack cannot tell whom this question is for, because several people have calls open at this server. Try again")
	case c == nil:
		return nil, errNobodyToAsk
	}
	waiting, cancel := context.WithCancel(c.ctx)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	const key = "question"
	replies, err := in.mount.ask(waiting, mcp.InputRequestMap{key: request.Params})
	reply, _ := replies[key].(*mcp.ElicitResult)
	return reply, err
}

// watch has changed called when the server says that a resource has changed, until ctx or the session ends.
// The request that subscribes is sent with sending.
func (in *inbox) watch(ctx, sending context.Context, session *mcp.ClientSession, uri string, changed func()) error {
	in.subscribing.Lock()
	defer in.subscribing.Unlock()
	if in.setWatcher(uri, &changed, true) == 1 {
		if err := session.Subscribe(sending, &mcp.SubscribeParams{URI: uri}); err != nil {
			in.setWatcher(uri, &changed, false)
			return err
		}
	}
	go func() {
		select {
		case <-in.ended:
			return
		case <-ctx.Done():
		}
		in.subscribing.Lock()
		defer in.subscribing.Unlock()
		if in.setWatcher(uri, &changed, false) == 0 {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pingPatience)
			defer cancel()
			_ = session.Unsubscribe(ctx, &mcp.UnsubscribeParams{URI: uri}) // At worst the server goes on telling.
		}
	}()
	return nil
}

// setWatcher adds or removes one, and returns how many the resource then has.
func (in *inbox) setWatcher(uri string, changed *func(), watches bool) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.watchers[uri] == nil {
		in.watchers[uri] = map[*func()]bool{}
	}
	if watches {
		in.watchers[uri][changed] = true
	} else if delete(in.watchers[uri], changed); len(in.watchers[uri]) == 0 {
		delete(in.watchers, uri)
	}
	return len(in.watchers[uri])
}

func (in *inbox) updated(_ context.Context, request *mcp.ResourceUpdatedNotificationRequest) {
	in.mu.Lock()
	watchers := maps.Clone(in.watchers[request.Params.URI])
	in.mu.Unlock()
	for changed := range watchers {
		(*changed)()
	}
}

func newInbox(session context.Context, m *mount) *inbox {
	return &inbox{
		mount: m, redact: m.redactorFor(session), personal: guard.OwnIn(session) != nil,
		ended: session.Done(), questions: map[jsonrpc.ID]*openCall{}, watchers: map[string]map[*func()]bool{},
	}
}
