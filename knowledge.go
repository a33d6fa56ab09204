package toolrack

import (
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/data/knowledge"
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
