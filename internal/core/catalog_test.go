package core

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/tool"
)

func callerAt(t *testing.T, place string) context.Context {
	tenant, agent, _ := strings.Cut(place, "/")
	return tool.WithCaller(t.Context(), tool.Caller{Tenant: tenant, Agent: agent})
}

// serve gives a place, "tenant/agent", tools whose description is that place.
func serve(c *Catalog, place string, names ...string) {
	tenant, agent, _ := strings.Cut(place, "/")
	var tools []tool.Tool
	for _, name := range names {
		tools = append(tools, tool.Tool{Name: name, Description: place})
	}
	c.Replace(NewSource(KindGo, tool.Audience{Tenant: tenant, Agent: agent}, tools))
}

func TestCallersSeeTheirOwnTools(t *testing.T) {
	c := new(Catalog)
	expect := func(place, want string, problems int) {
		t.Helper()
		ctx := callerAt(t, place)
		var listed, found []string
		for _, entry := range c.List(ctx) {
			listed = append(listed, entry.Name+"@"+entry.Description)
		}
		for _, name := range []string{"all", "desk", "own"} {
			if entry, err := c.Lookup(ctx, name); err == nil {
				found = append(found, entry.Name+"@"+entry.Description)
			}
		}
		if strings.Join(listed, " ") != want || strings.Join(found, " ") != want || len(c.Problems(ctx)) != problems {
			t.Errorf("%q lists %v and finds %v with the problems %v; want %s", place, listed, found, c.Problems(ctx), want)
		}
	}
	serve(c, "", "all")
	serve(c, "a", "own")
	serve(c, "b", "own", "all")
	serve(c, "a/desk", "desk")
	expect("a", "all@ own@a", 0)
	expect("a/desk", "all@ desk@a/desk own@a", 0)
	expect("b/desk", "own@b", 1)
	expect("/desk", "all@", 0)
	serve(c, "")
	expect("b", "all@b own@b", 0)
	serve(c, "a")
	expect("a/desk", "desk@a/desk", 0)
	expect("a", "", 0)
}

func TestOnlyTheAudienceIsTold(t *testing.T) {
	c, told := new(Catalog), map[string]int{}
	for _, place := range []string{"a", "a/desk", "b/desk"} {
		defer c.Subscribe(callerAt(t, place), func() { told[place]++ })()
	}
	c.Subscribe(callerAt(t, "a"), func() { told["stopped"]++ })()
	for _, place := range []string{"", "a", "a/desk", "c"} {
		serve(c, place, "x")
	}
	if got := fmt.Sprint(told); got != "map[a:2 a/desk:3 b/desk:1]" {
		t.Error(got)
	}
}

func TestUnchangedSchemasAreNotPreparedAgain(t *testing.T) {
	c := new(Catalog)
	prepared := func(document string) any {
		c.Replace(Source{Tools: Entries(KindGo, tool.Tool{Name: "x", InputSchema: []byte(document)})})
		compiled, err := c.List(t.Context())[0].input()
		if err != nil {
			t.Fatal(err)
		}
		return compiled
	}
	if first := prepared(`{"required":["a"]}`); first != prepared(`{"required":["a"]}`) || first == prepared(`{"required":["b"]}`) {
		t.Error("a schema must be kept while it is the same, and no longer")
	}
}
