package console

import (
	"encoding/base64"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
)

// outline renders a display without its raw JSON, and keeps only the tags that give it its shape.
func outline(t *testing.T, d display) string {
	t.Helper()
	page, err := render("value-part", d.Root)
	if err != nil {
		t.Fatal(err)
	}
	shaped := strings.NewReplacer("</tr>", ";", "</td>", "|", "</th>", "|", "<dl>", "{", "</dl>", "}", "</dt>", ":", "</dd>", ",",
		"<ol>", "[", "</ol>", "]", "</li>", ",", "<img ", "IMAGE<").Replace(string(page))
	return html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(shaped, ""))
}

func TestAValueFindsItsForm(t *testing.T) {
	for value, want := range map[string]string{
		`[{"z":1,"a":"x"},{"b":null}]`:            "z|a|b|;1|x||;||null|;",
		`{"rows":[{"a":{"b":2}}],"note":"<b>"}`:   "{rows:a|;{b:2,}|;,note:<b>,}",
		`[[1,2],[3]]`:                             "1|2|;3||;",
		`"[{\"a\":12345678901234567890123}]"`:     "a|;12345678901234567890123|;",
		`"data:image/png;base64,AA=="`:            "IMAGE",
		`{"mediaType":"image/gif","data":"AA=="}`: "{mediaType:image/gif,data:IMAGE,}",
		`"https://example.com/a.png"`:             "https://example.com/a.png",
		`"data:text/html,x"`:                      "data:text/html,x",
		`[1,{"a":1.10},[],{},""]`:                 "[1,{a:1.10,},empty list,no fields,empty text,]",
		`{"cut": "in the mi`:                      `{"cut": "in the mi`,
	} {
		if d := readable(value); outline(t, d) != want || d.Download != "" {
			t.Errorf("%s: got %s, want %s", value, outline(t, d), want)
		}
	}
}

func TestWhatIsCutSaysSoAndCanBeDownloaded(t *testing.T) {
	for value, want := range map[string]string{
		"[" + strings.Repeat(`{"a":1},`, 999) + `{"a":1}]`: "The first 200 of 1000 rows",
		`{"a":"` + strings.Repeat("x", 1<<20) + `"}`:       "The first 128 KB of 1.0 MB",
	} {
		d := readable(value)
		if !strings.Contains(outline(t, d), want) || !strings.HasSuffix(string(d.Download), ","+base64.StdEncoding.EncodeToString([]byte(value))) {
			t.Errorf("%.20s: it should say %q, and offer all of it", value, want)
		}
	}
}

func TestAnApprovalHidesNothing(t *testing.T) {
	long := strings.Repeat("x", 2*maxShown)
	for value, want := range map[string]string{
		`{"a":1,"a":"1","b":" x"}`:                                   `{a:1,a:"1",b:" x",}`,
		`{"to\u200b":"a\u202eb\udb40\udc41"}`:                        "{to<U+200B>:a<U+202E>b<U+E0041>,}",
		`["data:image/png;base64,AA==","{\"a\": 1}"]`:                `[data:image/png;base64,AA==,{"a": 1},]`,
		fmt.Sprintf(`[%s%q]`, strings.Repeat(`{"a":1},`, 300), long): "[" + strings.Repeat("{a:1,},", 300) + long + ",]",
	} {
		if got := outline(t, whole(value)); got != want {
			t.Errorf("%.60s: got %.100s", value, got)
		}
	}
}
