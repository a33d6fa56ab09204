package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/core"
)

// listenerKey holds, in a request's context, the SDK server that answers it in place of the shared one.
type listenerKey struct{}

// listener returns an SDK server for one client that waits for changes, until ctx ends.
// The SDK tells all of a server's clients, and a change is only for those whose list it is.
func (s *Server) listener(ctx context.Context) *mcp.Server {
	updates := newBacklog()
	watched := &watches{core: s.core, ctx: ctx, updated: updates.add}
	sdk := s.newSDK(func(_ context.Context, request *mcp.SubscribeRequest) error {
		// Under the newest revision an error would end the client's other subscriptions too.
		if err := watched.add(request.Params.URI); err != nil && request.ProtocolVersion() < statelessRevision {
			return resourceRefusal(request.Params.URI, err)
		}
		return nil
	}, func(_ context.Context, request *mcp.UnsubscribeRequest) error {
		watched.remove(request.Params.URI)
		return nil
	})
	go func() {
		for {
			select {
			case <-updates.ready:
				for uri := range updates.take() {
					_ = sdk.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: uri})
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	// The SDK tells clients of every revision only when something is added, so it is given what is never listed or called.
	const name = "toolrack.changed"
	context.AfterFunc(ctx, s.core.Subscribe(ctx, func() {
		sdk.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	}))
	context.AfterFunc(ctx, s.core.SubscribeExtras(ctx, func(sort core.Sort) {
		if sort == core.Prompt {
			sdk.AddPrompt(&mcp.Prompt{Name: name}, nil)
		} else {
			sdk.AddResource(&mcp.Resource{Name: name, URI: "toolrack://changed"}, nil)
		}
	}))
	return sdk
}

func (s *Server) withListener(ctx context.Context) context.Context {
	return context.WithValue(ctx, listenerKey{}, s.listener(ctx))
}

func (s *Server) sdkFor(ctx context.Context) *mcp.Server {
	if sdk, ok := ctx.Value(listenerKey{}).(*mcp.Server); ok {
		return sdk
	}
	return s.sdk
}

// A backlog holds what a client is still to be told, each thing once, so that a slow client holds up nobody.
type backlog struct {
	ready chan struct{}
	mu    sync.Mutex
	items map[string]bool
}

func newBacklog() *backlog { return &backlog{ready: make(chan struct{}, 1), items: map[string]bool{}} }

func (b *backlog) add(item string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items[item] = true
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

func (b *backlog) take() (items map[string]bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	items, b.items = b.items, map[string]bool{}
	return items
}

// streamChanges is the stream on which an HTTP client of an older revision hears of changes.
// The SDK offers it only with sessions, which would tie a client to one replica.
func (s *Server) streamChanges(w http.ResponseWriter, r *http.Request) {
	ctx, events := r.Context(), newBacklog()
	notify := func(method, rest string) {
		events.add("event: message\ndata: " + `{"jsonrpc":"2.0","method":"notifications/` + method + `"` + rest + "}")
	}
	defer s.core.Subscribe(ctx, func() { notify("tools/list_changed", "") })()
	defer s.core.SubscribeExtras(ctx, func(sort core.Sort) { notify(string(sort)+"s/list_changed", "") })()
	s.watched.attach(sessionOf(r), &watches{core: s.core, ctx: ctx, updated: func(uri string) {
		notify("resources/updated", fmt.Sprintf(`,"params":{"uri":%s}`, appendString(nil, uri)))
	}})
	keepAlive := time.NewTicker(mcp.DefaultStreamKeepAlive)
	defer keepAlive.Stop()

	setContentType(w, "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	const comment = ":"
	for events.add(comment); ; {
		select {
		case <-events.ready:
			for event := range events.take() {
				if _, err := fmt.Fprintf(w, "%s\n\n", event); err != nil || http.NewResponseController(w).Flush() != nil {
					return
				}
			}
		case <-keepAlive.C:
			events.add(comment)
		case <-ctx.Done():
			return
		case <-s.listening.Done():
			return
		}
	}
}

// subscribeOld and unsubscribeOld serve the HTTP clients of the older revisions, whose stream is another request.
func (s *Server) subscribeOld(ctx context.Context, request *mcp.SubscribeRequest) error {
	uri := request.Params.URI
	if _, err := s.core.FindExtra(ctx, core.Resource, uri); err != nil {
		return resourceRefusal(uri, err)
	}
	if old, ok := ctx.Value(oldClientKey{}).(*oldClient); ok {
		s.tell(ctx, old.session, note{Watch: uri})
	}
	return nil
}

func (s *Server) unsubscribeOld(ctx context.Context, request *mcp.UnsubscribeRequest) error {
	if old, ok := ctx.Value(oldClientKey{}).(*oldClient); ok {
		s.tell(ctx, old.session, note{Unwatch: request.Params.URI})
	}
	return nil
}
