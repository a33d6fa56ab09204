package toolrack

import (
	"context"
	"encoding/json"
	"reflect"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/tool"
)

// publishKnowledge applies the project's settings to its documents and to the built-in tools.
// While the settings cannot be read, the tools and the folder's documents are withdrawn.
func (r *Rack) publishKnowledge() {
	library := r.opened().Knowledge
	if library == nil {
		return
	}
	r.goTools.ServeBuiltIns(library.Tools, library.Has)

	assistant := r.assistant()
	documents := knowledge.Settings{Dir: r.options.Dir, Docs: assistant.Docs}
	if assistant.Embedding.Model != "" {
		// A .env that cannot be read fails the project's load, which says why.
		if env, err := config.LoadEnv(r.options.Dir); err == nil {
			e := assistant.Embedding.Expand(env)
			documents.Model = knowledge.Model{Name: e.Model, BaseURL: e.BaseURL, Key: e.Key}
		}
	}
	library.Configure(documents)
}

func (r *Rack) assistant() config.Assistant {
	if r.project != nil {
		if c := r.project.Config(); c != nil {
			return c.Assistant
		}
	}
	return config.Assistant{}
}

// knowledgeProblems reads every document, so it does that only when asked for a fresh look. Indexing logs the same.
func (r *Rack) knowledgeProblems() []Problem {
	switch library := r.opened().Knowledge; {
	case library == nil && len(r.assistant().Docs) > 0:
		return []Problem{{Warning: true, File: config.FileName, Message: "assistant.docs: documents need a database. Name one with --db"}}
	case library != nil && r.options.Fresh:
		return library.Problems()
	}
	return nil
}

// lendKnowledge lets the calls of a JavaScript tool use `knowledge` and `items`.
func (r *Rack) lendKnowledge(t tool.Tool) tool.Tool {
	run, check := t.Run, t.CheckInput
	t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
		return run(r.withData(ctx), call)
	}
	if check != nil {
		t.CheckInput = func(ctx context.Context, call tool.Call) error {
			return check(r.withData(ctx), call)
		}
	}
	return t
}

// knowledgeMethods gives what stands behind `knowledge`, which is made at the first call.
func (r *Rack) knowledgeMethods() func() hostapi.Services {
	return sync.OnceValue(func() hostapi.Services {
		library, methods := r.opened().Knowledge, hostapi.Services{}
		for name, function := range map[string]any{"search": library.Search, "read": library.Read, "list": library.List} {
			methods[name], _ = methodOf("knowledge."+name, reflect.ValueOf(function)) // They have the right shape.
			if library == nil {
				methods[name] = func(context.Context, json.RawMessage) (json.RawMessage, error) {
					return nil, tool.Errorf(tool.Unavailable, "documents need a database. Name one with --db, or in Go with Options.DB")
				}
			}
		}
		return methods
	})
}
