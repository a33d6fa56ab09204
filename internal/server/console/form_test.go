package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

func orderShape() *shape {
	return shapeOfInput(&core.Entry{Tool: tool.Tool{FullSchema: []byte(`{"type":"object",
		"$defs":{"place":{"type":"object","required":["city"],"properties":{"city":{"type":"string"},"zip":{"type":["string","null"]}}}},
		"properties":{"to":{"$ref":"#/$defs/place"},"stops":{"type":"array","items":{"$ref":"#/$defs/place"}},
			"size":{"enum":[1,2.5,null]},"n":{"type":"integer"},"a.b":{"type":"string"},"any":{},
			"ids":{"anyOf":[{"type":"string"},{"type":"array","items":{"type":"string"}}]}}}`)}})
}

func posted(form url.Values) *http.Request { return &http.Request{PostForm: form, Form: form} }

func TestControlsMakeTheInput(t *testing.T) {
	for form, want := range map[string]string{
		"arg.to.city=&arg.to.zip=":            `{}`,
		"arg.to.zip=90210&arg.size=2.5":       `{"to":{"city":"","zip":"90210"},"size":2.5}`,
		"arg.to.zip=1&null.to.zip=on":         `{"to":{"city":"","zip":null}}`,
		"arg.ids=90210&arg.any=90210&arg.n=x": `{"n":"x","any":90210,"ids":"90210"}`,
		`arg.ids=["a"]&arg."a.b"=c`:           `{"a.b":"c","ids":["a"]}`,
		"item.stops=&add=stops":               `{"stops":[{"city":""},{"city":""}]}`,
		"item.stops=&item.stops=&arg.stops[0].city=a&arg.stops[1].city=b&remove=stops[0]": `{"stops":[{"city":"b"}]}`,
	} {
		values, _ := url.ParseQuery(form)
		if got, err := inputOf(posted(values), orderShape()); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v, want %s", form, got, err, want)
		}
	}
}

func TestAnInputComesOutOfTheFormAsItWentIn(t *testing.T) {
	for input, raw := range map[string]bool{
		`{"to":{"city":"12","zip":null},"stops":[{"city":"a"},{"city":""}],"size":1,"n":12345678901234567890}`: false,
		`{"size":null,"any":"12","ids":"a"}`: false,
		`{"to":{"city":"a","other":1}}`:      true,
		`{"to":[1]}`:                         true,
		`{"stops":[]}`:                       true,
		`{"size":3}`:                         true,
		`{"n":"12"}`:                         true,
		`{"a.b":""}`:                         true,
		`{"a.b":"a\r\nb"}`:                   true,
		`{"ids":12}`:                         true,
	} {
		root, err := controlsFor([]byte(input), orderShape())
		if err != nil || string(root.compound()) != input {
			t.Errorf("%s: got %s, %v", input, root.compound(), err)
		}
		if page, err := render("editor", view{"Editor": editor{Form: &root}}); err != nil || strings.Contains(string(page), `name="raw.`) != raw {
			t.Errorf("%s: a part should stay JSON: %v. Got %s, %v", input, raw, page, err)
		}
	}
	for _, input := range []string{`{`, `[]`, `{"other":1}`, `{"stops":[` + strings.Repeat(`{},`, maxControls) + `{}]}`} {
		if e := editorFor([]byte(input), orderShape()); e.Form != nil || strings.Join(strings.Fields(e.JSON), "") != input {
			t.Errorf("%.40s: it should stay JSON as a whole", input)
		}
	}
}
