package cli

import (
	"strings"
	"testing"
)

func TestArgumentsTakeTheirTypesFromTheSchema(t *testing.T) {
	const schema = `{"type":"object","$defs":{"code":{"type":"string"},"loop":{"anyOf":[{"$ref":"#/$defs/loop"},{"type":"integer"}]}},
		"anyOf":[{"properties":{"branch":{"type":"string"}}}],
		"properties":{
			"s":{"type":"string"}, "n":{"type":"integer"}, "b":{"type":"boolean"}, "o":{"type":"object"},
			"maybe":{"anyOf":[{"type":"string"},{"type":"null"}]}, "limit":{"type":["number","null"]},
			"size":{"anyOf":[{"type":"string","enum":["auto","1"]},{"type":"number"}]},
			"code":{"$ref":"#/$defs/code"}, "loop":{"$ref":"#/$defs/loop"},
			"tags":{"type":"array","items":{"type":"string"}}, "ids":{"type":"array","items":{"type":"integer"}}}}`
	for words, want := range map[string]string{
		`t`:                                  `{}`,
		`t()`:                                `{}`,
		`t|s=007|n=9007199254740993|b=true`:  `{"s":"007","n":9007199254740993,"b":true}`,
		`t|s={"a":1}|o={"a":1}`:              `{"s":"{\"a\":1}","o":{"a":1}}`,
		`t|s=|maybe=5|limit=null`:            `{"s":"","maybe":"5","limit":null}`,
		`t|s="a=b"|n=many`:                   `{"s":"\"a=b\"","n":"many"}`,
		`t|code=12|loop=12|branch=12|x=12`:   `{"code":"12","loop":12,"branch":"12","x":12}`,
		`t|size=1`:                           `{"size":"1"}`,
		`t|size=2`:                           `{"size":2}`,
		`t|tags=1|ids=1|ids=2`:               `{"tags":["1"],"ids":[1,2]}`,
		`t|tags=["a"]|ids=[1,`:               `{"tags":["a"],"ids":"[1,"}`,
		`t(s="a, \"b\" (c=d)", n=4,)`:        `{"s":"a, \"b\" (c=d)","n":4}`,
		`t( s = 'it\'s, ok' , x="5", y=5 )`:  `{"s":"it's, ok","x":"5","y":5}`,
		`t(s=O'Neil, o={"a":[1,")"],"b":2})`: `{"s":"O'Neil","o":{"a":[1,")"],"b":2}}`,

		`t|oops`:      `error: "oops" is not of the form key=value`,
		`t|n=1|n=2`:   `error: n is given more than once`,
		`t(s="open)`:  `error: a quote or bracket in the call is not closed`,
		`t(s="\`:      `error: a quote or bracket in the call is not closed`,
		`t(s="a" b)`:  `error: the value of s is not a well-formed string`,
		`t(n=1) more`: `error: unexpected "more"`,
		`t(n=1)|s=a`:  `error: unexpected "s=a"`,
	} {
		var got []byte
		name, arguments, err := parseCall(strings.Split(words, "|"))
		if err == nil {
			got, err = inputOf(arguments, []byte(schema))
		}
		if err != nil {
			name, got = "t", []byte("error: "+err.Error())
		}
		if name != "t" || !strings.HasPrefix(string(got), want) {
			t.Errorf("%s\n got %s %s\nwant %s", words, name, got, want)
		}
	}
}
