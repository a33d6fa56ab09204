//go:build unix

package items

import (
	"context"
	"os"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

func callerIn(t *testing.T, role tool.Role, namespaces ...string) context.Context {
	return tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "deputy", Role: role, Namespaces: namespaces})
}

// served gives the ids of the items that a tool's request finds, or its error.
func served(ctx context.Context, s *Store, request string) string {
	answer, err := s.Serve(ctx, []byte("{"+request+"}"), func(string) error { return nil })
	if err != nil {
		return err.Error()
	}
	return gjson.GetBytes(answer, "items.#._id").Raw
}

func TestToolsKeepNamespacesApart(t *testing.T) {
	const read = `"collection":"things","find":{}`
	for _, backward := range []bool{false, true} {
		onBoth(t, func(t *testing.T, s *Store) {
			callers := map[string]context.Context{
				"a": callerIn(t, tool.RoleOperator), "b": callerIn(t, tool.RoleCaller, "west", "east"),
				"c": callerIn(t, tool.RoleCaller, "east"), "d": callerIn(t, tool.RoleManager, "west"),
			}
			order := []string{"a", "b", "c", "d"}
			if backward {
				slices.Reverse(order)
			}
			for _, id := range order {
				expect(t, "writing", served(callers[id], s, `"collection":"things","changes":[{"insert":[{"_id":"`+id+`"}]}]`), "")
			}
			for id, ctx := range callers {
				expect(t, id+" reading", served(ctx, s, read), `["`+id+`"]`)
				expect(t, id+" listing", len(gjson.Parse(served(ctx, s, `"collections":{}`)).Array()), "1")
			}
			east, theirs := callers["c"], gjson.Parse(served(callers["b"], s, `"collections":{}`)).Get("0").Raw
			expect(t, "by id", served(east, s, `"find":{},"id":`+theirs), "not_found…")
			expect(t, "another's namespace", served(east, s, read+`,"namespace":"west"`), "[]")
			expect(t, "one of its namespaces", served(callers["b"], s, read+`,"namespace":"east"`), `["c"]`)
			expect(t, "without a tool", found(east, s, things, "{}"), "not_found…")
			listed, err := s.List(east)
			storetest.Must(t, err)
			expect(t, "listed without a tool", listed, "[]")

			inEast := Target{Name: "things", Namespaces: []string{"east"}}
			expect(t, "manager", found(callers["a"], s, inEast, "{}"), `{"_id":"c"}`)
			storetest.Must(t, load(callers["a"], s, inEast, `{"_id":"new"}`))
			expect(t, "replaced", served(east, s, read), `["new"]`)
			expect(t, "replaced, without a tool", found(east, s, things, "{}"), "not_found…")
		})
	}
}

// Version 0.1.0 wrote the backup. It imported "imported", and "regional" into east. A tool made "made", "regional"
// with no namespace, and "remade" after an import of that name was deleted. Each has one item.
func TestUpgradeTellsWhichCollectionsToolsMade(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		backup, err := os.Open("testdata/collections-0.1.0.gz")
		storetest.Must(t, err)
		defer backup.Close()
		storetest.Must(t, store.Restore(t.Context(), location, backup))
		s := New(storetest.Open(t, location))
		for name, want := range map[string][2]string{
			"imported": {`["file"]`, `["file"]`}, "regional": {`["tool"]`, `["file"]`},
			"made": {`["tool"]`, "[]"}, "remade": {`["tool"]`, "[]"},
		} {
			read := `"find":{},"collection":"` + name + `"`
			expect(t, name, served(callerIn(t, tool.RoleCaller), s, read), want[0])
			expect(t, name+" in east", served(callerIn(t, tool.RoleCaller, "east"), s, read), want[1])
		}
		expect(t, "regional without a tool", found(callerIn(t, tool.RoleCaller), s, Target{Name: "regional"}, "{}"), "not_found…")
	})
}
