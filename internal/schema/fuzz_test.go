package schema_test

import (
	"encoding/json"
	"testing"

	"github.com/toolrack/toolrack/internal/schema"
)

func FuzzRepair(f *testing.F) {
	for _, seed := range []string{
		``, `{"n":"3","on":"true"}`, `{"n":1e2,"list":"[1,\"2\"]"}`, `"{\"n\":1}"`, `{"n":1,"text":null,"either":"4"}`,
		`{"n":1,"child":"{\"n\":\"2\",\"list\":5}"}`, `{"n":1,"n":2}`, `{"n":90071992547409931,"text":"\ud800"}`, `[{`,
	} {
		f.Add([]byte(seed))
	}
	s := compile(f, `{"type":"object","required":["n"],"additionalProperties":false,"properties":{
		"n":{"type":"integer","minimum":0}, "on":{"type":"boolean","default":false}, "text":{"type":"string","maxLength":8},
		"list":{"type":"array","items":{"type":"number"},"uniqueItems":true},
		"either":{"anyOf":[{"type":"number"},{"enum":["a","b"]}]}, "child":{"$ref":"#"}}}`)
	rules := schema.Rules{Validate: true, Defaults: true, Script: true}
	f.Fuzz(func(t *testing.T, input []byte) {
		if unchecked, err := s.Prepare(input, schema.Rules{}); err == nil && !json.Valid(unchecked) {
			t.Errorf("%q became %q, which is not JSON", input, unchecked)
		}
		repaired, err := s.Prepare(input, rules)
		if err != nil {
			return
		}
		if err := s.Validate(repaired); err != nil {
			t.Errorf("%q became %q, which breaks the schema: %v", input, repaired, err)
		}
		if again, err := s.Prepare(repaired, rules); string(again) != string(repaired) {
			t.Errorf("%q became %q, and then %q, %v", input, repaired, again, err)
		}
	})
}
