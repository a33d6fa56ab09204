package cli

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

func FuzzCallSyntax(f *testing.F) {
	for _, seed := range []string{`f()`, `f(text="a,b)", n=1)`, `f(text='it\'s', list=[1, 2])`, `f(list=1, list=2,)`, `f(o={"a":"}"})`, `f(n="\`, `f(a=])`, `n= 1`} {
		f.Add(seed)
	}
	listed := json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"},"n":{"type":"integer"},"list":{"type":"array","items":{"type":"number"}}}}`)
	build := func(words ...string) (json.RawMessage, error) {
		_, arguments, err := parseCall(words)
		if err != nil {
			return nil, err
		}
		return inputOf(arguments, listed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, words := range [][]string{{text}, {"f", text}} {
			if input, err := build(words...); err == nil && !json.Valid(input) {
				t.Errorf("%q gave %s, which is not JSON", words, input)
			}
		}
		if !utf8.ValidString(text) {
			return
		}
		for _, words := range [][]string{{"f(text=" + jsonvalue.Compact(text) + ")"}, {"f", "text=" + text}} {
			var got map[string]string
			input, err := build(words...)
			if err != nil || json.Unmarshal(input, &got) != nil || len(got) != 1 || got["text"] != text {
				t.Errorf("%q gave %s, %v; want the text unchanged", words, input, err)
			}
		}
	})
}
