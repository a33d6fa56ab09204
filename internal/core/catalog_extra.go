package core

import (
	"context"
	"encoding/json"

	"github.com/toolrack/toolrack/tool"
)

// A Sort tells prompts, resources and templates apart.
type Sort string

// The sorts of [Extra].
const (
	Prompt   Sort = "prompt"
	Resource Sort = "resource"
	Template Sort = "resource template"
)

// An Extra is what a mounted server offers beside its tools: a prompt, a resource, or a template of resources.
type Extra struct {
	Sort Sort
	// Name has the server's prefix. An agent's patterns choose by it, and the audit log shows it.
	Name string
	// Address is what a client asks for: the name of a prompt, the URI of a resource, or the URI template.
	Address string
	// Definition is as MCP lists it. It is nil for one that can be read but is not listed.
	Definition json.RawMessage
	// Matches reports whether a URI is one of a template's.
	Matches func(uri string) bool
	// ViewOf names the tools whose results this resource shows, in MCP Apps. A caller that has one of them may read it.
	ViewOf []string
	// Namespaces are as those of an [Entry].
	Namespaces []string
	Origin     tool.Origin
	// Forward sends the server an MCP request about it, whose params are the call's input, and returns the result.
	Forward func(ctx context.Context, method string, call tool.Call) (json.RawMessage, error)
	// Watch, if set, has changed called whenever the server says that the resource at uri has changed, until ctx ends.
	Watch func(ctx context.Context, uri string, changed func()) error
}
