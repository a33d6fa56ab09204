package console

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/tool"
)

func TestMarkdownCannotAct(t *testing.T) {
	const link = `<a target="_blank" rel="noopener noreferrer" href=`
	for source, want := range map[string]string{
		"**a** <b onclick=x>":                  "<strong>a</strong> &lt;b onclick=x&gt;",
		"<script>\nx()\n</script>":             "&lt;script&gt;\nx()\n&lt;/script&gt;",
		"![a](https://example.com/a.png)":      link + `"https://example.com/a.png">Image: a</a>`,
		"![a][1]\n\n[1]: //example.com/a.png":  "Image: a",
		"[a](JavaScript:x) [b](data:text/x,y)": "a b",
		"[a](java&#115;cript:x) <vbscript:x>":  "a vbscript:x",
		"[a](/console/oidc)":                   "a",
		`[a](https://example.com/"x?a&b)`:      link + `"https://example.com/%22x?a&amp;b">a</a>`,
		"<ada@example.com>":                    link + `"mailto:ada@example.com">ada@example.com</a>`,
	} {
		if got, err := markdown(source); err != nil || strings.TrimSpace(string(got)) != "<p>"+want+"</p>" {
			t.Errorf("%q: got %q, %v", source, got, err)
		}
	}
}

func TestColouredTextStaysText(t *testing.T) {
	want := `&lt;i&gt; <span class="string">&#39;&lt;b&gt;&#39;</span> <span class="comment">// &lt;u&gt;</span>`
	if got := highlight(`<i> '<b>' // <u>`); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestADiffHidesNothing(t *testing.T) {
	got := fmt.Sprint(diffLines("--- a\n+++ b\n@@ -1 +1 @@\n--- x\n+// note\u2028run()\u202e"))
	if want := "[{file --- a\n} {file +++ b\n} {hunk @@ -1 +1 @@\n} {removed --- x\n} {added +// note<U+2028>run()<U+202E>}]"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestApplicationDataFindsItsForm(t *testing.T) {
	for data, want := range map[string]string{
		`[{"z":1,"a":"x"},{"b":null}]`:            "table [z a b] [[1 x ] [  null]];",
		`{"rows":[{"a":1}],"note":"n"}`:           `table [a] [[1]];json {"note":"n"};`,
		`"data:image/png;base64,AA=="`:            "image data:image/png;base64,AA==;",
		`{"mediaType":"image/gif","data":"AA=="}`: "image data:image/gif;base64,AA==;",
		`"https://example.com/a.png"`:             `json "https://example.com/a.png";`,
		`"data:text/html,x"`:                      `json "data:text/html,x";`,
		`[1,{"a":1}]`:                             `json [1,{"a":1}];`,
		`[]`:                                      `json [];`,
	} {
		var got strings.Builder
		for _, e := range showResult(&tool.Result{Data: json.RawMessage(data)}) {
			switch {
			case e.Table != nil:
				fmt.Fprintf(&got, "table %v %v;", e.Table.Columns, e.Table.Rows)
			case e.Image != "":
				fmt.Fprintf(&got, "image %s;", e.Image)
			default:
				fmt.Fprintf(&got, "json %s;", e.JSON)
			}
		}
		if got.String() != want {
			t.Errorf("%s: got %s, want %s", data, &got, want)
		}
	}
}
