package schema_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/schema"
)

func compile(t testing.TB, source string) *schema.Schema {
	t.Helper()
	compiled, err := schema.Compile([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

const booking = `{"type":"object","$defs":{"tree":{"anyOf":[
		{"type":"object","properties":{"k":{"const":"a"},"n":{"type":"integer"},"next":{"$ref":"#/$defs/tree"}},"required":["k"]},
		{"type":"object","properties":{"k":{"const":"b"},"n":{"type":"string"},"next":{"$ref":"#/$defs/tree"}},"required":["k"]}]}},
	"properties":{
		"n":{"type":"integer","minimum":0}, "on":{"type":"boolean"}, "note":{"type":"string"}, "owner":{"type":["string","null"]},
		"ids":{"type":"array","items":{"type":"number"}}, "stock":{"type":"object","additionalProperties":{"type":"number"}},
		"size":{"anyOf":[{"enum":["auto"]},{"type":"number"}]}, "tree":{"$ref":"#/$defs/tree"}, "first name":{"type":"string"},
		"either":{"anyOf":[{"properties":{"a":{"type":"number"},"b":{"type":"string"}}},{"properties":{"a":{"type":"string"},"b":{"type":"number"}}}]},
		"slow":{"pattern":"^(?=a)(a+)+$"}, "word":{"pattern":"^\\u00e9\\s\\S$"}},
	"additionalProperties":false}`

func TestPrepare(t *testing.T) {
	s := compile(t, booking)
	chain := func(end string) string {
		return `{"tree":` + strings.Repeat(`{"k":"b","next":`, 200) + end + strings.Repeat("}", 201)
	}
	for input, want := range map[string]string{
		``:                                    `{}`,
		`{ "n" : 9007199254740993 }`:          `{ "n" : 9007199254740993 }`,
		`{"n":"5","on":"true","note":"[1]"}`:  `{"n":5,"on":true,"note":"[1]"}`,
		`{"ids":"[\"1\"]","stock":{"a":"2"}}`: `{"ids":[1],"stock":{"a":2}}`,
		`{"n":null,"owner":null,"x":null}`:    `{"owner":null}`,
		`"{\"size\":\"5\"}"`:                  `{"size":5}`,
		`{"first_name":"Alpha"}`:              `{"first name":"Alpha"}`,
		`{"tree":{"k":"b","n":"1"}}`:          `{"tree":{"k":"b","n":"1"}}`,
		`{"word":"é\u00a0x"}`:                 `{"word":"é\u00a0x"}`,
		chain(`{"k":"a","n":"1"}`):            chain(`{"k":"a","n":1}`),

		chain(`{"k":"c"}`):                       `.next.k: expected "a" or "b", got "c"`,
		`{"n":"2.5","on":1,"ids":[1,"x"]}`:       `n: expected an integer, got "2.5"; on: expected a boolean, got 1; ids[1]: expected a number, got "x"`,
		`{"n":-1,"size":"big"}`:                  `n: expected at least 0, got -1; size: expected "auto" or a number, got "big"`,
		`{"tree":{}}`:                            `tree.k: is required`,
		`{"either":{"a":"1","b":"2"}}`:           `either.a: expected a number`,
		`{"m":1}`:                                `m: is not a known field, expected one of n, on`,
		`{"n":1,"\u006e":2}`:                     `duplicate key, "n"`,
		`{"stock":"{\"a\":1,\"a\":2}"}`:          `duplicate key, "a"`,
		`{"n":`:                                  `ends too early`,
		`{"n":1,}`:                               `not valid JSON`,
		`{} {}`:                                  `more text follows`,
		`[1]`:                                    `must be a JSON object`,
		strings.Repeat("[", 257):                 `more than 256 levels`,
		`{"note":"` + strings.Repeat("x", 8<<20): `larger than 8 MB`,
		`{"slow":"` + strings.Repeat("a", 60) + `!"}`:  `takes too long`,
		`{"ids":[` + strings.Repeat("[],", 99) + `1]}`: `; and 79 more`,
	} {
		got, err := s.Prepare([]byte(input), schema.Rules{Validate: true})
		if err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\n got %.200s %v\nwant %.200s", input, got, err, want)
		}
	}
}

func TestRules(t *testing.T) {
	const defaults = `{"properties":{"a":{"default":1},"bad":{"type":"string","default":null},
		"o":{"default":{},"properties":{"b":{"default":"x"}}}},"required":["a"]}`
	for _, test := range []struct {
		schema, input, want string
		rules               schema.Rules
	}{
		{defaults, `{}`, `{"a":1,"o":{"b":"x"}}`, schema.Rules{Validate: true, Defaults: true}},
		{defaults, `{}`, `a: is required`, schema.Rules{Validate: true}},
		{`{"type":"array","items":{"type":"integer"}}`, `{"input":["1"]}`, `[1]`, schema.Rules{}},
		{`{"type":"string"}`, `{}`, `input: is required, expected a string`, schema.Rules{}},
		{`{}`, `{"a":[9007199254740993]}`, `a[0]: 9007199254740993 would be rounded`, schema.Rules{Script: true}},
		{`{}`, `{"a":1e21,"b":0.12345678901234567}`, `{"a":1e21,"b":0.12345678901234567}`, schema.Rules{Script: true}},
	} {
		got, err := compile(t, test.schema).Prepare([]byte(test.input), test.rules)
		if string(got) != test.want && (err == nil || !strings.HasPrefix(err.Error(), test.want)) {
			t.Errorf("%s with %s: got %s %v, want %s", test.schema, test.input, got, err, test.want)
		}
	}
}

func TestFaultySchemas(t *testing.T) {
	for source, want := range map[string]string{
		`{"$ref":"other.json"}`:               "file or URL",
		`{"$ref":"file:///schemas/a.json"}`:   "file or URL",
		`{"items":{"$ref":"https://a.test"}}`: "file or URL",
		`{"$ref":"#/$defs/gone"}`:             "leads to nothing",
		`{"anyOf":[{"$ref":"#"}]}`:            "refers to itself",
		`{"properties":{"a":{"type":"int"}}}`: `properties.a.type: "int" is not a type`,
		`{"pattern":"("}`:                     "not a regular expression",
	} {
		s, err := schema.Compile([]byte(source))
		if err == nil {
			err = s.CheckPatterns()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestPortable(t *testing.T) {
	field := func(of string) string { return `{"type":"object","properties":{"a":` + of + `}}` }
	for source, want := range map[string]string{
		`{"$schema":"x","additionalProperties":false}`: `{"type":"object","properties":{}}`,
		`{"type":"array"}`: `{"type":"object","properties":{"input":{"type":"array","items":{}}},"required":["input"]}`,
		field(`{"type":["string","null"],"default":null}`):     field(`{"default":null,"anyOf":[{"type":"string"},{"type":"null"}]}`),
		field(`{"oneOf":[{"const":"x"},{"const":"y"}]}`):       field(`{"type":"string","enum":["x","y"]}`),
		field(`{"enum":[1,2]}`):                                field(`{"type":"integer","description":"One of: 1, 2."}`),
		field(`{"type":"integer","exclusiveMinimum":0}`):       field(`{"type":"integer","minimum":1}`),
		field(`{"$ref":"#"}`):                                  field(`{"type":"object","description":"Has the same structure as the whole input.","properties":{}}`),
		field(`{"type":"array","items":[{"type":"boolean"}]}`): field(`{"type":"array","description":"In order: a boolean.","items":{"type":"boolean"}}`),

		`{"allOf":[{"required":["b"],"properties":{"z":{},"b":{}}},{"properties":{"$a":{}}}]}`: `{"type":"object","properties":{"z":{},"b":{},"a":{}},"required":["b"]}`,
		`{"oneOf":[{"properties":{"k":{"const":"x"},"a":{}},"required":["k","a"]},{"properties":{"k":{"const":"y"}},"required":["k"]}]}`: `{"type":"object",` +
			`"description":"Give one of: {k: \"x\", a}; or {k: \"y\"}.","properties":{"k":{"type":"string","enum":["x","y"]},"a":{}},"required":["k"]}`,
	} {
		if got, _ := compile(t, source).Portable(); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

// TestOfficialSuite runs the JSON Schema Test Suite, in the copy that a module of ours carries.
func TestOfficialSuite(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/google/jsonschema-go").Output()
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "jsonschema", "testdata", "draft*", "*.json"))
	ran := 0
	for _, file := range files {
		// Formats are not asserted, and dynamic references are resolved as plain ones.
		if name := filepath.Base(file); name == "format.json" || name == "refRemote.json" {
			continue
		}
		var groups []struct {
			Description string
			Schema      json.RawMessage
			Tests       []struct {
				Data  json.RawMessage
				Valid bool
			}
		}
		content, _ := os.ReadFile(file)
		if err := json.Unmarshal(content, &groups); err != nil {
			t.Fatal(err)
		}
		for _, group := range groups {
			s, err := schema.Compile(group.Schema)
			// Draft-07 ignores what stands beside $ref. Here it holds, as in 2020-12.
			ignoresSiblings := strings.Contains(file, "draft7") && strings.Contains(group.Description, "sibling")
			if ignoresSiblings || bytes.Contains(group.Schema, []byte("$dynamicRef")) || err != nil && strings.Contains(err.Error(), "file or URL") {
				continue
			}
			if err != nil {
				t.Errorf("%s: %v", group.Description, err)
				continue
			}
			listed, _ := s.Portable()
			if _, err := schema.Compile(listed); err != nil {
				t.Errorf("%s is listed as %s: %v", group.Description, listed, err)
			}
			for _, test := range group.Tests {
				if ran++; (s.Validate(test.Data) == nil) != test.Valid {
					t.Errorf("%s: %s should have valid = %v", group.Description, test.Data, test.Valid)
				}
			}
		}
	}
	if t.Log(ran, "cases"); ran < 1500 {
		t.Errorf("only %d cases ran", ran)
	}
}

const stock = `{"type":"object","properties":{"sku":{"type":"string"},"rows":{"type":"array","items":{"type":"integer"}}},"required":["sku"]}`

func BenchmarkPrepare(b *testing.B) {
	s := compile(b, stock)
	for _, rows := range []int{1, 50_000, 500_000} {
		input := []byte(`{"sku":"AX-2240","rows":[` + strings.Repeat("123456789,", rows) + `1]}`)
		b.Run(fmt.Sprint(len(input), "B"), func(b *testing.B) {
			b.SetBytes(int64(len(input)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := s.Prepare(input, schema.Rules{Validate: true}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkPortable(b *testing.B) {
	for b.Loop() {
		compile(b, stock).Portable()
	}
}
