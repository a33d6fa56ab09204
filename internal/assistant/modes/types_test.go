package modes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

func TestTypes(t *testing.T) {
	for schema, want := range map[string]string{
		`true`:                        "unknown",
		`{"type":["integer","null"]}`: "number | null",
		`{"enum":["a",1,null]}`:       `"a" | 1 | null`,
		`{"type":"array","items":{"const":true}}`:                     "Array<true>",
		`{"type":"array","prefixItems":[{},{}]}`:                      "[unknown, unknown]",
		`{"type":"object"}`:                                           "Record<string, unknown>",
		`{"anyOf":[{"type":"string"},{"const":2}]}`:                   "string | 2",
		`{"allOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}`: "({ a?: unknown }) & ({ b?: unknown })",
		`{"properties":{"a-b":{"type":"string","description":"x */","default":"y"}},"required":["a-b"]}`: `{ /** x * / @default "y" */ "a-b": string }`,
		`{"$ref":"#/$defs/n","$defs":{"n":{"properties":{"next":{"$ref":"#/$defs/n"}}}}}`:                "{ next?: unknown }",
	} {
		if got := typeOf(parseSchema([]byte(schema))); got != want {
			t.Errorf("%s: got %s, want %s", schema, got, want)
		}
	}
}

func TestReferencesThatMultiplyAreCut(t *testing.T) {
	var definitions []string
	for i := range 60 {
		definitions = append(definitions, fmt.Sprintf(`"%d":{"properties":{"a":{"$ref":"#/$defs/%d"},"b":{"$ref":"#/$defs/%[2]d"}}}`, i, i+1))
	}
	if got := typeOf(parseSchema([]byte(`{"$ref":"#/$defs/0","$defs":{` + strings.Join(definitions, ",") + `}}`))); len(got) > 16<<10 {
		t.Errorf("the type has %d bytes", len(got))
	}
}

func TestTheIndexForgetsTheOldestLists(t *testing.T) {
	var f finder
	defer f.close()
	find := func(i int) {
		name := fmt.Sprint("tool", i)
		entries := []*core.Entry{{Tool: tool.Tool{Name: name, Description: "Common."}}}
		hits, err := f.find(tool.WithCaller(t.Context(), tool.Caller{Tenant: name}), entries, "common", 1)
		if err != nil || len(hits) != 1 {
			t.Fatalf("%s: got %v, %v", name, hits, err)
		}
	}
	for i := range maxLists + 2 {
		find(i)
	}
	if left, err := f.index.Search(t.Context(), "1", "common", 1); len(f.lists) != maxLists || left != nil || err != nil {
		t.Errorf("%d lists are kept, and the first still has %v, %v", len(f.lists), left, err)
	}
	find(0)
}
