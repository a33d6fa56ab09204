package core

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/toolrack/toolrack/internal/diag"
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
	// The channel is closed if the server stops before that.
	Watch func(ctx context.Context, uri string, changed func()) (ended <-chan struct{}, err error)
}

func (e *Extra) covers(uri string) bool {
	return e.Sort == Resource && e.Address == uri || e.Sort == Template && e.Matches(uri)
}

// extras returns those that the caller sees, clashing or not.
func (v view) extras() (seen []*Extra) {
	hasTool := func(name string) bool { return len(v.named(nil, name)) == 1 }
	for _, x := range v.indexes {
		for _, source := range x.all() {
			for i := range source.Extras {
				e := &source.Extras[i]
				chosen := v.agent == nil || v.agent.matches(e.Name) || slices.ContainsFunc(e.ViewOf, hasTool)
				if chosen && Visible(e.Namespaces, v.caller) {
					seen = append(seen, e)
				}
			}
		}
	}
	return seen
}

// listed returns the extras of one sort that are served, and says which are not because they share an address.
func listed(extras []*Extra, sort Sort) (served []*Extra, problems []diag.Problem) {
	sharing := map[string][]*Extra{}
	for _, e := range extras {
		if e.Sort == sort {
			sharing[e.Address] = append(sharing[e.Address], e)
		}
	}
	for _, e := range extras {
		switch same := sharing[e.Address]; {
		case e.Sort != sort || e.Definition == nil || e != same[0]:
		case len(same) == 1:
			served = append(served, e)
		default:
			problems = append(problems, diag.Problem{File: e.Origin.File, Line: e.Origin.Line, Message: shared(e.Address, e, same[1]), Warning: sort != Prompt})
		}
	}
	return served, problems
}

func shared(address string, a, b *Extra) string {
	return fmt.Sprintf("the servers %s and %s both have the %s %.200q, so neither is served", a.Origin.Toolset, b.Origin.Toolset, a.Sort, address)
}

func (v view) extraProblems() (all []diag.Problem) {
	for _, sort := range []Sort{Prompt, Resource, Template} {
		_, problems := listed(v.extras(), sort)
		all = append(all, problems...)
	}
	return all
}

// changedLists says which of [Prompt] and [Resource] are listed differently. Templates count as resources, as in MCP.
func changedLists(before, after []*Extra) (changed []Sort) {
	differ := func(sort Sort) bool {
		was, _ := listed(before, sort)
		is, _ := listed(after, sort)
		return !slices.EqualFunc(was, is, func(a, b *Extra) bool { return bytes.Equal(a.Definition, b.Definition) })
	}
	if differ(Prompt) {
		changed = append(changed, Prompt)
	}
	if differ(Resource) || differ(Template) {
		changed = append(changed, Resource)
	}
	return changed
}

// ListExtras returns the prompts, resources or templates of the context's caller.
func (c *Catalog) ListExtras(ctx context.Context, sort Sort) []*Extra {
	c.awaitExpected(ctx)
	served, _ := listed(c.viewForList(ctx).extras(), sort)
	return served
}

// FindExtra returns the caller's extra at an address, or a [tool.NotFound] error. For a resource that may be a template.
func (c *Catalog) FindExtra(ctx context.Context, sort Sort, address string) (*Extra, error) {
	caller := tool.CallerFrom(ctx)
	if err := c.load(ctx, caller.Tenant); err != nil {
		return nil, tool.AsError(err)
	}
	expected, extras := c.expected.Load(), c.view(caller).extras()
	for _, fits := range []func(*Extra) bool{
		func(e *Extra) bool { return e.Sort == sort && e.Address == address },
		func(e *Extra) bool {
			return sort == Resource && e.Sort == Template && e.Definition != nil && e.Matches(address)
		},
		func(e *Extra) bool {
			return sort == Resource && e.Sort == Template && e.Definition == nil && e.Matches(address)
		},
	} {
		var found *Extra
		for _, e := range extras {
			switch {
			case !fits(e):
			case found == nil:
				found = e
			case found.Origin != e.Origin:
				return nil, tool.Errorf(tool.Conflict, "%s", shared(address, found, e))
			}
		}
		if found != nil {
			return found, nil
		}
	}
	if expected != nil && caller.Tenant == tool.DefaultTenant && waitFor(ctx, expected.arrived) {
		return c.FindExtra(ctx, sort, address)
	}
	return nil, tool.Errorf(tool.NotFound, "there is no %s %.200q", sort, address)
}
