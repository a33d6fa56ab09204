package toolrack

import (
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/data/knowledge"
)

// publishKnowledge applies the project's settings to its documents, the built-in tools and the search for tools.
// While the settings cannot be read, the tools and the folder's documents are withdrawn.
func (r *Rack) publishKnowledge() {
	assistant := r.assistant()
	var model knowledge.Model
	if assistant.Embedding.Model != "" {
		// A .env that cannot be read fails the project's load, which says why.
		if env, err := config.LoadEnv(r.options.Dir); err == nil {
			e := assistant.Embedding.Expand(env)
			model = knowledge.Model{Name: e.Model, BaseURL: e.BaseURL, Key: e.Key}
		}
	}
	r.opened().modes.SetEmbedding(model)

	if library := r.opened().Knowledge; library != nil {
		r.goTools.ServeBuiltIns(library.Tools, library.Has)
		library.Configure(knowledge.Settings{Dir: r.options.Dir, Docs: assistant.Docs, Model: model})
	}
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
