package hostapi

import (
	"context"
	"encoding/json"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

// Items answers a request about the collections of the context's caller. It asks permit before it writes to one.
type Items func(ctx context.Context, request json.RawMessage, permit func(collection string) error) (json.RawMessage, error)

type itemsKey struct{}

// WithItems returns the context of a call that may use its caller's items.
func WithItems(call context.Context, items Items) context.Context {
	return context.WithValue(call, itemsKey{}, items)
}

func init() { register("items.call", callItems) }

func callItems(s *Scope, _ struct{}, body []byte) (reply, error) {
	var items Items
	if s.call != nil && tool.CallFrom(s.call).ID != "" {
		items, _ = s.call.Value(itemsKey{}).(Items)
	}
	if items == nil {
		return reply{}, &guard.Denial{Action: "use items outside a call", Hint: "Items belong to a caller, so use them inside execute, and await them"}
	}
	return s.invoke(func(ctx context.Context, request json.RawMessage) (json.RawMessage, error) {
		return items(ctx, request, s.guard.CheckItems)
	}, body)
}
