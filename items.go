package toolrack

import (
	"context"
	"encoding/json"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/tool"
)

// withData returns the context of a call that may use its caller's documents and items.
func (r *Rack) withData(call context.Context) context.Context {
	return hostapi.WithData(call, &hostapi.Data{Items: r.serveItems, Knowledge: r.knowledge()})
}

func (r *Rack) serveItems(ctx context.Context, request json.RawMessage) (json.RawMessage, error) {
	if collections := r.opened().Items; collections != nil {
		return collections.Serve(ctx, request, hostapi.CheckItems(ctx))
	}
	return nil, tool.Errorf(tool.Unavailable, "items need a database. Name one with --db, or in Go with Options.DB")
}
