package core

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/tool"
)

func extraOf(server string, sort Sort, name, address string, namespaces ...string) Extra {
	return Extra{
		Sort: sort, Name: server + "_" + name, Address: address, Definition: []byte(address), Namespaces: namespaces, Origin: tool.Origin{Toolset: server},
		Matches: func(uri string) bool { return strings.HasPrefix(uri, strings.TrimSuffix(address, "{id}")) },
	}
}

func TestCallersSeeTheirOwnPromptsAndResources(t *testing.T) {
	view := extraOf("desk", Resource, "view", "ui://card")
	view.ViewOf = []string{"desk_show"}
	source := Source{
		Kind: KindRegistry, Audience: tool.Audience{Tenant: "a"}, Tools: Entries(KindRegistry, tool.Tool{Name: "desk_show"}),
		Extras: []Extra{
			view, extraOf("desk", Prompt, "greet", "desk_greet"), extraOf("desk", Template, "note", "note://{id}"),
			extraOf("hr", Resource, "pay", "hr://pay", "hr"), extraOf("desk", Resource, "same", "x://same"), extraOf("hr", Resource, "same", "x://same", "hr"),
		},
		Agents: map[string]*Agent{"shows": {Tools: []string{"desk_show"}}, "notes": {Tools: []string{"desk_n*", "hr_*"}}},
	}
	c := new(Catalog)
	c.Replace(source)
	for _, test := range []struct {
		caller        tool.Caller
		listed, found string
		problems      int
	}{
		{tool.Caller{Tenant: "a"}, "desk_greet ui://card x://same note://{id}", "ui://card x://same note://7", 0},
		{tool.Caller{Tenant: "a", Namespaces: []string{"hr"}}, "desk_greet ui://card hr://pay note://{id}", "ui://card hr://pay note://7", 1},
		{tool.Caller{Tenant: "a", Agent: "shows"}, "ui://card", "ui://card", 0},
		{tool.Caller{Tenant: "a", Agent: "notes"}, "note://{id}", "note://7", 0},
		{tool.Caller{Tenant: "b"}, "", "", 0},
	} {
		ctx := tool.WithCaller(t.Context(), test.caller)
		var listed, found []string
		for _, sort := range []Sort{Prompt, Resource, Template} {
			for _, extra := range c.ListExtras(ctx, sort) {
				listed = append(listed, extra.Address)
			}
		}
		for _, uri := range []string{"ui://card", "hr://pay", "x://same", "note://7", "desk_greet"} {
			if _, err := c.FindExtra(ctx, Resource, uri); err == nil {
				found = append(found, uri)
			}
		}
		if strings.Join(listed, " ") != test.listed || strings.Join(found, " ") != test.found || len(c.Problems(ctx)) != test.problems {
			t.Errorf("%+v lists %v and finds %v, with the problems %v", test.caller, listed, found, c.Problems(ctx))
		}
	}

	var told []Sort
	defer c.SubscribeExtras(callerAt(t, "a"), func(sort Sort) { told = append(told, sort) })()
	for _, added := range []Extra{extraOf("hr", Prompt, "hidden", "hr_hidden", "hr"), extraOf("desk", Template, "task", "task://{id}")} {
		source.Extras = append(source.Extras, added)
		c.Replace(source)
	}
	if fmt.Sprint(told) != "[resource]" {
		t.Errorf("the subscriber was told of %v", told)
	}
}
