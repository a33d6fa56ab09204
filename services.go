package toolrack

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/tool"
)

// wrapSandboxed gives a JavaScript tool's calls the context in which plugins, items and knowledge serve them.
func (r *Rack) wrapSandboxed(t tool.Tool) tool.Tool {
	run, check := t.Run, t.CheckInput
	within := func(ctx context.Context, call tool.Call) context.Context {
		// Progress and the log stay with the worker, which ends them with the call.
		call.Progress, call.Log = nil, nil
		return hostapi.WithData(tool.WithCall(ctx, call), r.data())
	}
	t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) { return run(within(ctx, call), call) }
	if check != nil {
		t.CheckInput = func(ctx context.Context, call tool.Call) error { return check(within(ctx, call), call) }
	}
	return r.wrap(t)
}

// newData gives what stands behind `items` and `knowledge`. It waits for the database, so it is left to the first call.
func (r *Rack) newData() *hostapi.Data {
	f := r.opened()
	data := &hostapi.Data{Items: needsDatabase("items"), Knowledge: hostapi.Services{}}
	if f.Items != nil {
		data.Items = func(ctx context.Context, request json.RawMessage) (json.RawMessage, error) {
			return f.Items.Serve(ctx, request, hostapi.CheckItems(ctx))
		}
	}
	for name, function := range map[string]any{"search": f.Knowledge.Search, "read": f.Knowledge.Read, "list": f.Knowledge.List} {
		data.Knowledge[name] = needsDatabase("documents")
		if f.Knowledge != nil {
			data.Knowledge[name], _ = methodOf("knowledge."+name, reflect.ValueOf(function)) // They have the right shape.
		}
	}
	return data
}

func needsDatabase(things string) hostapi.Method {
	return func(context.Context, json.RawMessage) (json.RawMessage, error) {
		return nil, tool.Errorf(tool.Unavailable, "%s need a database. Name one with --db, or in Go with Options.DB", things)
	}
}
