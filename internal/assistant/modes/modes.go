// Package modes makes the few tools that a model is offered in place of a long list: one that searches the list,
// one that calls a tool by name, and one that runs a script of many calls.
package modes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

const (
	searchName = "search_tools"
	callName   = "call_tool"
	scriptName = "run_script"

	defaultHits = 5
	// A list is short when it has no more tools than this, and its types have no more bytes.
	shortList  = 30
	shortTypes = 6 << 10
)

const searchSchema = `{"type":"object","properties":{
"query":{"type":"string","minLength":1,"maxLength":1000,"description":"Words for what the tool does, or its name."},
"limit":{"type":"integer","minimum":1,"maximum":20,"description":"How many tools to return. The default is 5."}
},"required":["query"]}`

const callSchema = `{"type":"object","properties":{
"name":{"type":"string","description":"The tool's name."},
"input":{"type":"object","additionalProperties":true,"description":"The tool's own input."}
},"required":["name"],"additionalProperties":false}`

const scriptSchema = `{"type":"object","properties":{
"script":{"type":"string","minLength":1,"description":"The body of an async function, in TypeScript."}
},"required":["script"]}`

// Modes serves the modes of one [core.Core]. It holds nothing until they are used.
type Modes struct {
	core   *core.Core
	limits func(context.Context) config.Limits

	life context.Context
	end  context.CancelFunc

	finder   finder
	slots    slots
	compiler func() (*bundle.Compiler, error)
}

// New adds a source for each mode to c's catalog. limits are those of a script of the context's caller.
func New(c *core.Core, limits func(context.Context) config.Limits) *Modes {
	m := &Modes{core: c, limits: limits, compiler: sync.OnceValues(newCompiler)}
	m.life, m.end = context.WithCancel(context.Background())
	for _, mode := range []core.Mode{core.SearchMode, core.CodeMode} {
		tools := sync.OnceValue(func() []*core.Entry { return m.tools(mode) })
		c.Replace(core.Source{Kind: core.KindMode, Name: string(mode), OnDemand: func(context.Context) ([]*core.Entry, error) { return tools(), nil }})
	}
	return m
}

// Close ends the scripts that are running, and deletes the index.
func (m *Modes) Close() error {
	m.end()
	return m.finder.close()
}

func (m *Modes) tools(mode core.Mode) []*core.Entry {
	call := m.entry("Call a tool", tool.NewWithSchema(callName, "", []byte(callSchema), m.noSuchTool))
	call.Hooks.Redirect = func(input json.RawMessage) (string, json.RawMessage) {
		var in callInput
		_ = json.Unmarshal(input, &in) // It has met the schema.
		return in.Name, in.Input
	}
	show, gives := listings, "its input schema. Run it with "+callName
	if mode == core.CodeMode {
		show, gives = declarations, "its TypeScript types, for "+scriptName
	}
	search := m.entry("Search tools", tool.NewWithSchema(searchName, "", []byte(searchSchema), func(ctx context.Context, in searchInput) (string, error) {
		return m.search(ctx, in, show)
	}))
	search.Annotations = tool.Annotations{ReadOnly: true, OpenWorld: new(false)}
	search.Hooks.Describe = func(behind []*core.Entry) string {
		return fmt.Sprintf("Searches the tools that you can use, of which there are %d. Each hit comes with its description and %s. "+
			"Search before you conclude that something cannot be done.", len(behind), gives)
	}
	if mode == core.SearchMode {
		call.Description = "Calls a tool that " + searchName + " has found, and returns its result."
		return []*core.Entry{call, search}
	}
	call.Description = "Calls one tool outside a script. Use it for a call that threw approval_required, so that a person can be asked."
	script := m.entry("Run a script", tool.NewWithSchema(scriptName, "", []byte(scriptSchema), m.runScript))
	script.Hooks.Nests, script.Hooks.Describe = true, describeScript
	return []*core.Entry{call, script, search}
}

func (m *Modes) entry(title string, t tool.Tool) *core.Entry {
	t.Title, t.Origin.Style = title, tool.BuiltIn
	entry := core.NewEntry(core.KindMode, t)
	entry.Hooks = &core.ModeHooks{Limit: func(ctx context.Context) int { return int(m.limits(ctx).Result) }}
	return entry
}

type callInput struct {
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

// noSuchTool is all that is left for the call tool to do: core redirects every call that names a tool.
func (m *Modes) noSuchTool(ctx context.Context, in callInput) (string, error) {
	if _, err := m.core.Lookup(ctx, in.Name); err != nil && tool.AsError(err).Code != tool.NotFound {
		return "", err
	}
	return "", missing(in.Name)
}

func missing(name string) *tool.Error {
	return tool.Errorf(tool.NotFound, "there is no tool named %.80q. Find one with %s", name, searchName)
}

type searchInput struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

func (m *Modes) search(ctx context.Context, in searchInput, show func([]*core.Entry) string) (string, error) {
	entries := m.core.List(ctx)
	hits, err := m.finder.find(ctx, entries, strings.TrimSpace(in.Query), cmp.Or(in.Limit, defaultHits))
	switch {
	case err != nil:
		return "", &tool.Error{Code: tool.Unavailable, Message: "the tools cannot be searched now. Try again later", Cause: err}
	case len(hits) > 0:
		return show(hits), nil
	case len(entries) == 0:
		return "You have no tools.", nil
	}
	// Names from all over the list show the words that it uses.
	var names []string
	for i := 0; i < len(entries); i += (len(entries) + shortList - 1) / shortList {
		names = append(names, entries[i].Name)
	}
	return "No tool has any of those words. Try others. Among the tools are: " + strings.Join(names, ", "), nil
}

// listings gives tools as a JSON array, as they would be listed.
func listings(entries []*core.Entry) string {
	type listing struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
	}
	all := make([]listing, len(entries))
	for i, entry := range entries {
		all[i] = listing{entry.Name, entry.Description, entry.InputSchema}
	}
	return jsonText(all)
}

func jsonText(value any) string {
	text, _ := jsonv2.Marshal(value, jsontext.AllowInvalidUTF8(true), jsonv2.Deterministic(true)) // It is made of text and JSON.
	return string(text)
}

func describeScript(behind []*core.Entry) string {
	text := fmt.Sprintf("Runs a TypeScript script that calls tools, as in `const order = await tools.get_order({ id: 7 }); return order.total`. "+
		"Use it to chain, repeat and filter calls: you are handed only what it returns and what it prints with console.log. "+
		"It has no imports, network or files, keeps nothing for the next script, and may make %d calls, %d at a time. "+
		"A call that fails throws an Error with a `code`. Calls that were made are not undone when the script fails.", maxCalls, maxParallel)
	if len(behind) <= shortList {
		if types := declarations(behind); len(types) <= shortTypes {
			return text + "\n\n" + types
		}
	}
	return text + " First get the tools' types from " + searchName + "."
}
