//go:build unix

package items

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
)

// A generator makes items and queries from few names and values, so that they often meet.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 1))} }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) several(least, most int, one func() string) (parts []string) {
	for range least + g.IntN(most-least+1) {
		parts = append(parts, one())
	}
	return parts
}

func (g generator) scalar() string {
	return g.pick("null", "null", "true", "false", "0", "1", "1", "1.0", "2", "-1", "-1.5", "0.25", "10", "1e2", "9007199254740993", "9007199254740992",
		`""`, `"1"`, `"a"`, `"a"`, `"A"`, `"ab"`, `"b"`, `"a b"`, `"é"`, `"É"`, `"ΣΑΣ"`, `"σας"`, `"a\nb"`, `"a\n"`, `"😀"`, `"\uffee"`, `"x\"'\\"`)
}

func (g generator) members(depth int) (members []string) {
	for _, i := range g.Perm(3)[:g.IntN(4)] {
		members = append(members, member("abc"[i:i+1], g.value(depth)))
	}
	return members
}

func (g generator) value(depth int) string {
	switch choice := g.IntN(4); {
	case depth > 0 && choice == 0:
		return object(g.members(depth - 1))
	case depth > 0 && choice == 1:
		return array(g.several(0, 3, func() string { return g.value(depth - 1) }))
	}
	return g.scalar()
}

func (g generator) items(count int) (items []json.RawMessage) {
	for id := range count {
		items = append(items, json.RawMessage(object(append([]string{fmt.Sprint(`"_id":`, id)}, g.members(3)...))))
	}
	return items
}

func (g generator) path() string {
	return g.pick("a", "a", "b", "c", "a.a", "a.b", "b.a", "b.c", "a.b.c", "c.a.a")
}

func (g generator) operand() string { return g.value(g.IntN(3) / 2) }

func (g generator) test(depth int) string {
	switch choice := g.IntN(10); {
	case choice == 0:
		return member(g.pick("$in", "$nin"), array(g.several(0, 3, g.operand)))
	case choice == 1:
		return member("$exists", g.pick("true", "false"))
	case choice == 2:
		return member("$size", g.pick("0", "1", "2"))
	case choice == 3:
		pattern := g.pick("a", "^a$", "^b", "b$", "é", "^σασ$", "^.$", "a.b", `\bb`, `^\w+$`, `^\p{Lu}`, "[^a-z]", "a|É", "^a{1,2}b?", "a b", `\d`, `a\Z`, "a#c\n[ b]", `"'\\`, "")
		return member("$regex", quote(pattern)) + "," + member("$options", quote(g.pick("", "", "i", "i", "m", "s", "x", "im")))
	case choice == 4 && depth > 0:
		return member("$not", "{"+g.test(depth-1)+"}")
	case choice == 5 && depth > 0:
		return member("$elemMatch", g.tests(depth-1))
	case choice == 6 && depth > 0:
		return member("$elemMatch", g.filter(depth-1))
	}
	return member(g.pick("$eq", "$ne", "$gt", "$gte", "$lt", "$lte"), g.operand())
}

func (g generator) tests(depth int) string {
	first, second := g.test(depth), g.test(depth)
	if g.IntN(4) > 0 || first[:5] == second[:5] {
		return "{" + first + "}"
	}
	return object([]string{first, second})
}

func (g generator) filter(depth int) string {
	path := g.path()
	if g.IntN(8) == 0 {
		path = g.pick("a.0", "b.1", "a.0.b", "a.b.0", "a.0.1", "_id")
	}
	switch choice := g.IntN(6); {
	case choice == 0 && depth > 0:
		return "{" + member(g.pick("$and", "$or", "$nor"), array(g.several(1, 3, func() string { return g.filter(depth - 1) }))) + "}"
	case choice == 1:
		return "{" + member(path, g.operand()) + "}"
	}
	return "{" + member(path, g.tests(depth)) + "}"
}

func (g generator) query() Query {
	q := Query{Filter: json.RawMessage(g.filter(2)), Sort: json.RawMessage(`{"_id":1}`), Count: true}
	if g.IntN(4) == 0 {
		q.Sort = json.RawMessage("{" + member(g.path(), g.pick("1", "-1")) + `,"_id":1}`)
	}
	if g.IntN(4) == 0 {
		q.Project = json.RawMessage("{" + member(g.path(), g.pick("1", "0")) + g.pick("", `,"_id":0`) + "}")
	}
	if g.IntN(4) == 0 {
		q.Offset, q.Limit = g.IntN(5), new(1+g.IntN(20))
	}
	return q
}

// difference gives "" for lists of equal items.
func difference(got, want []json.RawMessage) string {
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || !equal(gjson.ParseBytes(got[i]), gjson.ParseBytes(want[i])) {
			return fmt.Sprintf("at %d: got %s, want %s", i, got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
		}
	}
	return ""
}

var things = Target{Name: "things"}

// variants holds the items on each database, with and without indexes. The first is plain SQLite.
func variants(t *testing.T, items []json.RawMessage) (ask func(Query) []Page) {
	targets := []Target{things, {Name: "indexed"}}
	var stores []*Store
	for _, location := range []string{storetest.SQLite(t), testenv.Postgres(t).URL} {
		s := New(storetest.Open(t, location))
		stores = append(stores, s)
		for _, target := range targets {
			for half := range slices.Chunk(items, len(items)/2) {
				_, err := s.Write(t.Context(), target, Change{Insert: half})
				storetest.Must(t, err)
				for _, field := range strings.Fields("a b a.b b.a a.0 a.b.c") {
					if target.Name == "indexed" {
						storetest.Must(t, s.Index(t.Context(), target, field))
					}
				}
			}
		}
	}
	return func(q Query) (pages []Page) {
		for _, s := range stores {
			for _, target := range targets {
				page, err := s.Find(t.Context(), target, q)
				if err != nil {
					t.Fatalf("%s on %s: %v", q.Filter, s.db, err)
				}
				pages = append(pages, page)
			}
		}
		return pages
	}
}

func TestRandomQueriesAgree(t *testing.T) {
	const count = 600
	g := newGenerator(1)
	ask, selective := variants(t, g.items(150)), 0
	for i := range count {
		q := g.query()
		if i%2 == 0 {
			q.Sort = nil
		}
		pages := ask(q)
		for variant, page := range pages {
			if problem := difference(page.Items, pages[0].Items); problem != "" || *page.Total != *pages[0].Total {
				t.Errorf("variant %d, filter %s: %d in all, want %d; %s", variant, q.Filter, *page.Total, *pages[0].Total, problem)
			}
		}
		if total := *pages[0].Total; total > 0 && total < 150 {
			selective++
		}
	}
	if selective < count/3 {
		t.Errorf("only %d of %d filters tell items apart", selective, count)
	}
}
