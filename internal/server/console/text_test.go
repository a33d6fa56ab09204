package console

import (
	"fmt"
	"strings"
	"testing"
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
		"<alpha@example.com>":                  link + `"mailto:alpha@example.com">alpha@example.com</a>`,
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
	got := fmt.Sprint(diffLines("--- x\n+// note\u2028run()\u202e"))
	if want := "[{removed --- x\n} {added +// note<U+2028>run()<U+202E>}]"; got != want {
		t.Errorf("got %q", got)
	}
}
