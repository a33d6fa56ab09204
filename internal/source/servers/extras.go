package servers

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// longestAnswer bounds a prompt or a resource. Neither is cut as a tool's result is, since programs read them too.
const longestAnswer = 16 << 20

func (m *mount) extras(spec Spec, l *Listing) []core.Extra {
	server, own := spec.Server, l.Narrow(credentials(spec.Server, l), "")
	return l.Extras(server, func(e *core.Extra, name string) {
		// A watch would use a person's credentials between their calls.
		if e.Sort != core.Prompt && l.Subscribes && len(own) == 0 {
			e.Watch = m.watch
		}
		e.Forward = spec.needs(own).Forward(m.forwarder(name, server.Limits, l.Completes))
	})
}

// Extras makes the listing's prompts and resources, which are named and chosen as its tools are.
// connect gives each its way to the server, which calls it name.
func (l *Listing) Extras(server config.Server, connect func(e *core.Extra, name string)) (all []core.Extra) {
	type place struct {
		sort    core.Sort
		address string
	}
	taken, views, schemes := map[place]bool{}, viewsOf(server, l.Tools), map[string]bool{}
	add := func(name string, definition any, e core.Extra) {
		if e.Sort == core.Resource {
			e.ViewOf = views[e.Address]
		}
		if taken[place{e.Sort, e.Address}] || !server.Chooses(name) && e.ViewOf == nil {
			return
		}
		taken[place{e.Sort, e.Address}] = true
		if e.Name == "" {
			e.Name = tool.ListedName(server.Prefix + name)
		}
		if definition != nil {
			e.Definition = encode(definition)
		}
		e.Origin = tool.Origin{Toolset: server.Name, Style: core.MountedStyle, File: config.FileName, Line: server.Line}
		connect(&e, name)
		all = append(all, e)
	}
	for _, prompt := range l.Prompts {
		listed := *prompt
		listed.Name = server.Prefix + prompt.Name
		add(prompt.Name, listed, core.Extra{Sort: core.Prompt, Address: listed.Name})
	}
	uris, patterns := map[string]bool{}, []func(string) bool{}
	for _, resource := range l.Resources {
		schemes[schemeOf(resource.URI)], uris[resource.URI] = true, true
		add(resource.Name, resource, core.Extra{Sort: core.Resource, Address: resource.URI})
	}
	for _, template := range l.Templates {
		matches := matcher(template.URITemplate)
		schemes[schemeOf(template.URITemplate)], patterns = true, append(patterns, matches)
		add(template.Name, template, core.Extra{Sort: core.Template, Address: template.URITemplate, Matches: matches})
	}
	// A server need not list its views, nor all that its results link to. Only who has the whole server may read the latter.
	const everything = "*"
	for uri := range views {
		add(everything, nil, core.Extra{Sort: core.Resource, Name: server.Prefix + everything, Address: uri})
	}
	if len(schemes) > 0 {
		add(everything, nil, core.Extra{
			Sort: core.Template, Name: server.Prefix + everything, Address: server.Name + everything,
			Matches: func(uri string) bool {
				return schemes[schemeOf(uri)] && !uris[uri] && !slices.ContainsFunc(patterns, func(matches func(string) bool) bool { return matches(uri) })
			},
		})
	}
	return all
}

func schemeOf(uri string) string {
	scheme, _, _ := strings.Cut(uri, ":")
	return scheme
}

// matcher matches nothing for a template that is not one of RFC 6570.
func matcher(source string) func(uri string) bool {
	template := sync.OnceValues(func() (*uritemplate.Template, error) { return uritemplate.New(source) })
	return func(uri string) bool {
		t, err := template()
		return err == nil && t.Regexp().MatchString(uri)
	}
}

// viewsOf maps the ui:// resources of MCP Apps to the listed names of the chosen tools that name them.
func viewsOf(server config.Server, tools []*mcp.Tool) map[string][]string {
	views := map[string][]string{}
	for _, t := range tools {
		ui, _ := t.Meta["ui"].(map[string]any)
		for _, named := range []any{ui["resourceUri"], t.Meta["ui/resourceUri"], t.Meta["openai/outputTemplate"]} {
			if uri, _ := named.(string); schemeOf(uri) == "ui" && server.Chooses(t.Name) {
				views[uri] = append(views[uri], tool.ListedName(server.Prefix+t.Name))
			}
		}
	}
	return views
}

// forwarder gives the [core.Extra.Forward] of what the server calls name.
func (m *mount) forwarder(name string, limits config.Limits, completes bool) func(context.Context, string, tool.Call) (json.RawMessage, error) {
	return func(ctx context.Context, method string, call tool.Call) (json.RawMessage, error) {
		result, err := m.bounded(func(ctx context.Context, call tool.Call) (_ tool.Result, err error) {
			var answer mcp.Result
			switch method {
			case "prompts/get":
				answer, err = m.getPrompt(ctx, name, call)
			case "resources/read":
				answer, err = m.read(ctx, call)
			default:
				answer, err = m.complete(ctx, name, call, completes)
			}
			if err != nil {
				return tool.Result{}, err
			}
			dropReserved(answer.GetMeta())
			return tool.Result{Value: m.redactJSON(answer)}, nil
		}, limits)(ctx, call)
		if len(result.Value) > longestAnswer {
			return nil, tool.Errorf(tool.ToolError, "the answer of the server %s is larger than %dMB", m.spec.Server.Name, longestAnswer>>20)
		}
		return result.Value, err
	}
}

func (m *mount) getPrompt(ctx context.Context, name string, call tool.Call) (mcp.Result, error) {
	var params mcp.GetPromptParams
	if err := json.Unmarshal(call.Input, &params); err != nil {
		return nil, err
	}
	var answer *mcp.GetPromptResult
	err := m.forward(ctx, call, func(ctx context.Context, session *mcp.ClientSession, r round) (_ *needs, err error) {
		params.Name, params.Meta, params.InputResponses, params.RequestState = name, r.meta, r.replies, r.state
		if answer, err = session.GetPrompt(ctx, &params); err != nil {
			return nil, err
		}
		return needsOf(answer, answer.InputRequests, answer.RequestState), nil
	})
	if err != nil {
		return nil, err
	}
	messages := []*mcp.PromptMessage{}
	for _, message := range answer.Messages {
		if message != nil {
			m.redactBytes(message.Content)
			messages = append(messages, message)
		}
	}
	return &mcp.GetPromptResult{Meta: answer.Meta, Description: answer.Description, Messages: messages}, nil
}

// codeNoResource is how the older revisions say that a resource does not exist. The newest says that the params are invalid.
const codeNoResource = -32002

func (m *mount) read(ctx context.Context, call tool.Call) (mcp.Result, error) {
	var params mcp.ReadResourceParams
	if err := json.Unmarshal(call.Input, &params); err != nil {
		return nil, err
	}
	var answer *mcp.ReadResourceResult
	err := m.forward(ctx, call, func(ctx context.Context, session *mcp.ClientSession, r round) (_ *needs, err error) {
		params.Meta, params.InputResponses, params.RequestState = r.meta, r.replies, r.state
		answer, err = session.ReadResource(ctx, &params)
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && (refusal.Code == codeNoResource || refusal.Code == jsonrpc.CodeInvalidParams) {
			return nil, &tool.Error{Code: tool.NotFound, Message: refusal.Message}
		} else if err != nil {
			return nil, err
		}
		return needsOf(answer, answer.InputRequests, answer.RequestState), nil
	})
	if err != nil {
		return nil, err
	}
	contents := slices.DeleteFunc(append([]*mcp.ResourceContents{}, answer.Contents...), func(c *mcp.ResourceContents) bool { return c == nil })
	for _, part := range contents {
		m.redactBlob(part)
	}
	return &mcp.ReadResourceResult{Meta: answer.Meta, Contents: contents}, nil
}

func (m *mount) complete(ctx context.Context, name string, call tool.Call, completes bool) (mcp.Result, error) {
	var params mcp.CompleteParams
	answer := new(mcp.CompleteResult)
	if err := json.Unmarshal(call.Input, &params); err != nil || !completes {
		return answer, err
	}
	if params.Ref.Type == "ref/prompt" {
		params.Ref.Name = name
	}
	err := m.request(ctx, call.Tool, func(ctx context.Context, session *mcp.ClientSession) (err error) {
		answer, err = session.Complete(ctx, &params)
		return err
	})
	return answer, err
}

// watch is [core.Extra.Watch].
func (m *mount) watch(ctx context.Context, uri string, changed func()) (ended <-chan struct{}, err error) {
	sending, cancel := context.WithTimeout(ctx, m.startTimeout())
	defer cancel()
	err = m.request(sending, "resources/subscribe", func(sending context.Context, session *mcp.ClientSession) error {
		ended = inboxOf(sending).ended
		return inboxOf(sending).watch(ctx, sending, session, uri, changed)
	})
	if err != nil {
		return nil, err
	}
	return ended, nil
}

// hasExtra reports whether a pattern chooses any prompt or resource. l may be nil.
func (l *Listing) hasExtra(pattern string) bool {
	return l != nil && (slices.ContainsFunc(l.Prompts, func(p *mcp.Prompt) bool { return config.MatchesTool(pattern, p.Name) }) ||
		slices.ContainsFunc(l.Resources, func(r *mcp.Resource) bool { return config.MatchesTool(pattern, r.Name) }) ||
		slices.ContainsFunc(l.Templates, func(t *mcp.ResourceTemplate) bool { return config.MatchesTool(pattern, t.Name) }))
}
