package core

import (
	"context"

	"github.com/toolrack/toolrack/tool"
)

// A Kind says where tools come from.
type Kind int

const (
	// KindGo is the tools of the program that toolrack is part of.
	KindGo Kind = iota
	// KindProject is those of a project's folder.
	KindProject
	// KindRegistry is those that were uploaded.
	KindRegistry
	// KindBuiltIn is toolrack's own. Any other tool of the same name that the caller sees takes the place of one.
	KindBuiltIn
	// KindMode is the few that a model is offered in place of the list. The source is named after its [Mode].
	KindMode
)

// Sandboxed reports whether tools of this kind are JavaScript that runs in a worker.
func (k Kind) Sandboxed() bool { return k == KindProject || k == KindRegistry }

// A Source is what one place offers to one audience. It enters the catalog, and changes, through [Catalog.Replace].
type Source struct {
	Kind Kind
	// Name tells apart the sources of one kind and audience.
	Name     string
	Audience tool.Audience

	// Tools come from [Entries].
	Tools []*Entry
	// Extras are the prompts and resources of its mounted servers.
	Extras []Extra
	// Agents are those of the audience's tenant.
	Agents map[string]*Agent

	// The rest is for a source whose audience is everyone. Both run at every lookup, so they must be quick.

	// Load lets a source read a tenant's tools when they are first needed, and put them in the catalog itself.
	Load func(ctx context.Context, tenant string) error
	// OnDemand stands in for Tools in a built-in or mode source, and gives those that exist for the context's caller.
	OnDemand func(context.Context) ([]*Entry, error)
}

// NewSource returns a source of tools alone.
func NewSource(kind Kind, audience tool.Audience, tools []tool.Tool) Source {
	return Source{Kind: kind, Audience: audience, Tools: Entries(kind, tools...)}
}

func (s *Source) empty() bool {
	return len(s.Tools) == 0 && len(s.Extras) == 0 && len(s.Agents) == 0 && s.Load == nil && s.OnDemand == nil
}
