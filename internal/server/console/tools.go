package console

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	maxListed = 200
	// keepAlive is shorter than the minute after which proxies commonly drop a quiet connection.
	keepAlive = 25 * time.Second
)

// A card is a tool in a list.
type card struct {
	Name, Description string
	Custom, Approval  bool
}

func cardOf(e *core.Entry) card {
	return card{e.Name, truncate.Runes(e.Description, 240, "…"), e.Kind != core.KindBuiltIn, e.AlwaysAsks()}
}

// A listing holds the first of a number of tools. The rest are found by searching.
type listing struct {
	Cards []card
	Total int
}

func cards(entries []*core.Entry) listing {
	l := listing{Total: len(entries)}
	var builtIn []card
	for _, e := range entries[:min(len(entries), maxListed)] {
		if c := cardOf(e); c.Custom {
			l.Cards = append(l.Cards, c)
		} else {
			builtIn = append(builtIn, c)
		}
	}
	l.Cards = append(l.Cards, builtIn...)
	return l
}

func (c *console) toolsPage(w http.ResponseWriter, r *http.Request) error {
	ctx, query := r.Context(), word(r, "q")
	entries := c.Core.List(ctx)
	for term := range strings.FieldsSeq(strings.ToLower(truncate.Runes(query, 200, "…"))) {
		entries = slices.DeleteFunc(slices.Clone(entries), func(e *core.Entry) bool {
			return !strings.Contains(strings.ToLower(e.Name+" "+e.Description+" "+e.Origin.Toolset), term)
		})
	}
	v := view{"Title": "Tools", "Query": query, "Tools": cards(entries)}
	c.addProblems(ctx, v)
	return show(w, r, "tools", v)
}

// addProblems is for developers, since a load error quotes source.
func (c *console) addProblems(ctx context.Context, v view) {
	switch caller := tool.CallerFrom(ctx); {
	case !caller.Role.AtLeast(tool.RoleDeveloper):
	case caller.Tenant == tool.DefaultTenant:
		v["Problems"] = c.Project.Problems()
	default:
		v["Problems"] = c.Core.Problems(ctx)
	}
}

// changes sends an event at once, and another whenever the caller's tools have been loaded again or, for a developer, the registry has changed.
func (c *console) changes(w http.ResponseWriter, r *http.Request) error {
	changed := make(chan struct{}, 1)
	tell := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	defer c.Core.Subscribe(r.Context(), tell)()
	if tool.CallerFrom(r.Context()).Role.AtLeast(tool.RoleDeveloper) {
		stop, err := c.Registry.Watch(r.Context(), tell)
		if err != nil {
			return err
		}
		defer stop()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	const event = "data: tools\n\n"
	for next := event; ; {
		fmt.Fprint(w, next)
		_ = http.NewResponseController(w).Flush() // A browser that has left ends the context.
		select {
		case <-changed:
			next = event
		case <-time.After(keepAlive):
			next = ":\n\n"
		case <-r.Context().Done():
			return nil
		case <-c.Listening.Done():
			return nil
		}
	}
}

func (c *console) toolPage(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	v := view{"Title": r.PathValue("name")}
	c.addProblems(ctx, v)
	entry, err := c.Core.Lookup(ctx, r.PathValue("name"))
	if err != nil && tool.AsError(err).Code == tool.NotFound {
		// It is the same page, which keeps what was typed while an edit has broken the tool's file.
		return respond(w, r, http.StatusNotFound, "tool", v)
	} else if err != nil {
		return err
	}
	v["Title"], v["Tool"], v["Card"], v["Schema"] = entry.Name, entry, cardOf(entry), crc32.ChecksumIEEE(entry.FullSchema)
	var input []byte
	if id := word(r, "from"); id != "" {
		if input, err = c.inputOfCall(ctx, id, entry.Name); err != nil {
			v["NotFilled"] = tool.AsError(err).Message
		} else {
			v["From"] = id
		}
	}
	v["Editor"] = editorFor(input, shapeOfInput(entry))
	if tool.CallerFrom(ctx).Role.AtLeast(tool.RoleDeveloper) && entry.Kind.Sandboxed() {
		source, settings, err := c.definition(ctx, entry.Origin)
		if err != nil {
			v["Unread"] = tool.AsError(err).Message
		}
		// A mounted server's file is the settings, which hold much else, and may hold a password.
		if entry.Origin.File == config.FileName {
			v["Mounted"] = true
		} else {
			v["Source"] = sourceFile{entry.Origin.File, string(source)}
		}
		if settings != nil {
			v["Sandboxed"], v["Grants"] = true, grantsOf(settings, entry.Origin)
		}
	}
	return show(w, r, "tool", v)
}

// inputOfCall reads an input from the audit log, which shows callers only the calls that they may see.
func (c *console) inputOfCall(ctx context.Context, id, name string) ([]byte, error) {
	call, err := c.Audit.Call(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case call.Tool != name:
		return nil, tool.Errorf(tool.NotFound, "that was a call of %s", call.Tool)
	case call.Dropped || call.Input != "" && !json.Valid([]byte(call.Input)):
		return nil, tool.Errorf(tool.NotFound, "the log does not have the whole input of that call")
	}
	return []byte(call.Input), nil
}

type sourceFile struct{ Name, Text string }

// definition reads a tool's file and its settings, from the registry or from the project's folder.
func (c *console) definition(ctx context.Context, origin tool.Origin) ([]byte, *config.Config, error) {
	if origin.Version > 0 {
		_, files, err := c.Registry.Source(ctx, origin.Toolset, origin.Version)
		if err != nil {
			return nil, nil, err
		}
		settings, err := config.ParseUpload(files[config.FileName])
		return files[origin.File], settings, err
	}
	if tool.CallerFrom(ctx).Tenant != tool.DefaultTenant {
		return nil, nil, tool.Errorf(tool.Denied, "the project's files belong to the tenant %s", tool.DefaultTenant)
	}
	file, err := os.OpenInRoot(c.Project.Dir, origin.File)
	if err != nil {
		return nil, c.Project.Config(), err
	}
	defer file.Close()
	source, err := io.ReadAll(file)
	return source, c.Project.Config(), err
}

type grant struct {
	Kind   string
	Values []string
}

func grantsOf(settings *config.Config, origin tool.Origin) []grant {
	set := settings.Project
	for _, named := range settings.AllToolsets() {
		if named.Name == origin.Toolset {
			set = named
		}
	}
	var secrets []string
	for _, name := range slices.Sorted(maps.Keys(set.Secrets)) {
		hosts := strings.Join(set.Secrets[name].Hosts, ", ")
		if set.Secrets[name].Reveal {
			hosts = "revealed to the tool"
		}
		secrets = append(secrets, name+" → "+cmp.Or(hosts, "no host"))
	}
	a := set.Allow
	return slices.DeleteFunc([]grant{
		{"net", a.Net}, {"read", a.Read}, {"write", a.Write}, {"run", a.Run}, {"env", a.Env}, {"sql", a.SQL}, {"items", a.Items}, {"native", a.Native}, {"secrets", secrets},
	}, func(g grant) bool { return len(g.Values) == 0 })
}
