package schema_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/toolrack/toolrack/internal/schema"
)

type object = map[string]any

// sample makes a schema, a value that keeps to it, and that value as a careless model might send it.
func sample(r *rand.Rand, depth int) (of object, valid, careless any) {
	kind := r.IntN(4)
	if depth > 0 {
		kind = r.IntN(10)
	}
	switch kind {
	case 0:
		of, valid = object{"type": "integer"}, r.IntN(9)
	case 1:
		of, valid = object{"type": "boolean"}, true
	case 2:
		of, valid = object{"type": "string"}, []string{"5", "null", `{"a":1}`, "x"}[r.IntN(4)]
	case 3:
		of, valid = object{"type": []string{"number", "null"}}, []any{nil, 1.5}[r.IntN(2)]
	case 4:
		items, item, sent := sample(r, depth-1)
		of, valid, careless = object{"type": "array", "items": items}, []any{item}, []any{sent, item}
	case 5, 6:
		other, _, _ := sample(r, depth-1)
		of, valid, careless = sample(r, depth-1)
		of = object{"anyOf": []any{other, of}}
	default:
		a, validA, sentA := sample(r, depth-1)
		b, _, _ := sample(r, depth-1)
		of = object{"type": "object", "properties": object{"a": a, "b": b}, "required": []string{"a"}}
		valid, careless = object{"a": validA}, object{"a": sentA, "b": nil}
	}
	if careless == nil {
		careless = valid
	}
	if r.IntN(3) == 0 {
		careless = string(encode(careless))
	}
	return of, valid, careless
}

func encode(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

func TestRepairIsIdempotentAndLeavesValidInputAlone(t *testing.T) {
	r, repaired := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		of, valid, careless := sample(r, 4)
		source := encode(object{"type": "object", "properties": object{"v": of}})
		s := compile(t, string(source))
		for _, rules := range []schema.Rules{{Validate: true}, {Script: true}} {
			input := encode(object{"v": valid})
			if got, err := s.Prepare(input, rules); err != nil || &got[0] != &input[0] || len(got) != len(input) {
				t.Fatalf("%s: valid %s became %s, %v", source, input, got, err)
			}
			input = encode(object{"v": careless})
			once, err := s.Prepare(input, rules)
			if err != nil {
				continue
			}
			if !bytes.Equal(once, input) {
				if repaired++; s.Validate(input) == nil {
					t.Fatalf("%s: valid %s became %s", source, input, once)
				}
			}
			if twice, err := s.Prepare(once, rules); err != nil || !bytes.Equal(once, twice) {
				t.Fatalf("%s: %s became %s, and then %s, %v", source, input, once, twice, err)
			}
		}
	}
	if repaired < 2000 {
		t.Errorf("only %d inputs were repaired", repaired)
	}
}
