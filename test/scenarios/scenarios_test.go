package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/toolrack/toolrack/tool"
)

func kind(name string) string { return `{"kind":"` + name + `"}` }

const chart = `image/png "\x01\x02\x03";`

// For a failure, the text is a part of the message.
var scenarios = []struct {
	tool, input string
	agree       bool
	want        outcome
}{
	{tool: "give", input: kind("text"), want: outcome{text: `a "line" <b> 🙂`}},
	{tool: "give", input: kind("nothing")},
	{tool: "give", input: kind("function")},
	{tool: "give", input: kind("numbers"), want: outcome{text: `[null,null,0,"18446744073709551616",null]`}},
	{tool: "give", input: kind("bytes"), want: outcome{text: `[[1,2],["3"],[4]]`}},
	{tool: "give", input: kind("surrogate"), want: outcome{text: "{\"half\":\"a\uFFFD\"}"}},
	{tool: "give", input: kind("instances"), want: outcome{text: `[{"x":1},"/a+/g","https://example.com/a",{"name":"RangeError","message":"far"}]`}},
	{tool: "give", input: kind("keys"), want: outcome{text: `{"{\"a\":1}":1,"{\"a\":2}":2,"__proto__":3}`}},
	{tool: "give", input: kind("cycle"), want: outcome{code: tool.ToolError, text: "circular"}},
	{tool: "give", input: kind("toJSON"), want: outcome{code: tool.ToolError, text: "not today"}},

	{tool: "give", input: kind("image"), want: outcome{text: `{"size":8}`, files: `image/png "\x89PNG\r\n\x1a\n";`}},
	{tool: "give", input: kind("nested"), want: outcome{text: `{"report":{"name":"report.csv","mediaType":"text/csv","size":3}}`, files: `text/csv "a,b";`}},
	{tool: "give", input: kind("mcp"), want: outcome{text: "A chart", files: chart + `text/plain "hi";`}},
	{tool: "give", input: kind("mcpError"), want: outcome{code: tool.ToolError, text: "no such city"}},
	{tool: "give", input: kind("notMcp"), want: outcome{text: `{"content":[{"type":"text","text":"hi"}],"role":"user"}`}},
	{tool: "aiSdk", want: outcome{text: "A chart", files: chart + `application/pdf "\x04";`}},
	{tool: "styles_openCode", want: outcome{text: "A chart", files: chart}},
	{tool: "blocks", want: outcome{text: "A chart", files: chart + `audio/wav "\x04";`}},
	{tool: "links", want: outcome{text: `[{"type":"file","url":"https://example.com/a","size":3}]`}},

	{tool: "typed", input: `{"rows":1}`, want: outcome{text: `{"rows":["row-0"],"unit":"kg"}`}},
	{tool: "typed", input: `{"rows":"1"}`, want: outcome{text: `{"rows":["row-0"],"unit":"kg"}`}},
	{tool: "typed", input: `{"rows":0}`, want: outcome{code: tool.ToolError, text: "output schema"}},
	{tool: "typed", input: `{"rows":"many"}`, want: outcome{code: tool.InvalidInput, text: "rows"}},
	{tool: "absent", want: outcome{code: tool.NotFound, text: "absent"}},
	{tool: "slow", want: outcome{code: tool.Timeout, text: "200ms"}},
	{tool: "reads", want: outcome{code: tool.Denied, text: "toolrack allow net 127.0.0.1:1"}},

	{tool: "archive", input: `{"year":2020}`, want: outcome{code: tool.ApprovalRequired, text: "has not run"}},
	{tool: "archive", input: `{"year":2020}`, agree: true, want: outcome{text: "archived 2020"}},
	{tool: "archive", input: `{"year":3000}`, want: outcome{code: tool.InvalidInput, text: "too late"}},
	{tool: "refund", input: `{"amount":5}`, want: outcome{text: "refunded 5"}},
	{tool: "refund", input: `{"amount":500}`, want: outcome{code: tool.ApprovalRequired, text: "has not run"}},
	{tool: "refund", input: `{"amount":500}`, agree: true, want: outcome{text: "refunded 500"}},
	{tool: "once", want: outcome{code: tool.ApprovalRequired, text: "has not run"}},
	{tool: "once", agree: true, want: outcome{text: "ran"}},
}

func TestEveryInterfaceGivesTheSameOutcome(t *testing.T) {
	eachInterface(t, func(t *testing.T, name string, call caller) {
		check := func(tool, input string, agree bool, want outcome) {
			t.Helper()
			got := call(tool, input, agree)
			if want.code != "" && strings.Contains(got.text, want.text) {
				got.text = want.text
			}
			if got != want {
				t.Errorf("%s(%s)\n got %+v\nwant %+v", tool, input, got, want)
			}
		}
		for _, scenario := range scenarios {
			check(scenario.tool, scenario.input, scenario.agree, scenario.want)
		}
		if got := call("give", kind("secret"), false); !strings.Contains(got.files, "key=") || strings.Contains(got.files, signingKey) {
			t.Errorf("a file with a secret came out as %+v", got)
		}
		if name == "cli" {
			return // Each command is a process of its own, and the rest is about what one process remembers.
		}
		check("history", "", false, outcome{text: "3"})
		check("once", "", true, outcome{code: tool.RateLimited, text: "Try again in"})
		check("scarce", `{"n":"x"}`, false, outcome{code: tool.InvalidInput})
		check("scarce", "", false, outcome{text: "ran"})
		check("scarce", "", false, outcome{text: "ran"})
		check("scarce", "", false, outcome{code: tool.RateLimited, text: "2 per hour"})

		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() { check("signIn", "", false, outcome{text: "1"}) })
		}
		calls.Wait()
	})
}

func TestSavingFilesOverwritesNothing(t *testing.T) {
	f, out := &fixture{T: t, dir: project(t)}, t.TempDir()
	for _, name := range []string{"nested", "nested", "image"} {
		if output, err := f.command("call", "give", "kind="+name, "--save", out).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	for name, want := range map[string]string{"report.csv": "a,b", "report-2.csv": "a,b", "file.png": "\x89PNG\r\n\x1a\n"} {
		if got, err := os.ReadFile(filepath.Join(out, name)); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}
