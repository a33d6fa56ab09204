package scenarios

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/schema"
)

// handed makes a call, checks that all of it is within the limit, and returns it with the id and offset that it names.
func (f *fixture) handed(session *mcp.ClientSession, name, input string) (result *mcp.CallToolResult, structured []byte, address []string) {
	f.Helper()
	result, err := session.CallTool(f.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(input)})
	if err != nil {
		f.Fatal(err)
	}
	text := ""
	for _, block := range result.Content {
		text += block.(*mcp.TextContent).Text
	}
	if result.StructuredContent != nil {
		structured, _ = json.Marshal(result.StructuredContent)
	}
	address = regexp.MustCompile(`toolrack://results/(\w+)(\?offset=\d+)?`).FindStringSubmatch(text)
	if len(text)+len(structured) > resultLimit || address == nil {
		f.Fatalf("%s(%s) handed over %d bytes of text and %d structured:\n%s", name, input, len(text), len(structured), text)
	}
	return result, structured, address
}

func TestACutResultCanBeReadToItsEnd(t *testing.T) {
	const family = "👨‍👩‍👧"
	eachLink(t, project(t), func(f *fixture, connect connector) {
		session := connect(nil)
		// Over standard streams the caller is the local user, whose results the token's user may not read.
		sameCaller := !strings.Contains(f.Name(), "stdio")
		for name, want := range map[string]string{"families": strings.Repeat(family, 1000), "longError": "tool_error: " + strings.Repeat("é", 5000)} {
			result, _, address := f.handed(session, "give", kind(name))
			got, _, _ := strings.Cut(result.Content[0].(*mcp.TextContent).Text, "\n[The result is cut")
			for next := address[0]; next != ""; {
				if name == "families" && len(got)%len(family) != 0 {
					f.Fatalf("an emoji was split after %d bytes", len(got))
				}
				page, err := session.ReadResource(f.Context(), &mcp.ReadResourceParams{URI: next})
				if err != nil || len(page.Contents[0].Text) > resultLimit {
					f.Fatal(page, err)
				}
				got += page.Contents[0].Text
				next, _ = page.Meta["toolrack/next"].(string)
			}
			_, _, whole := f.send(http.MethodGet, "/v1/results/"+address[1], "", "")
			if got != want || (string(whole) == want) != sameCaller {
				f.Errorf("%s: the pages have %d bytes and REST %d, want %d", name, len(got), len(whole), len(want))
			}
		}
		_, _, address := f.handed(session, "give", kind("largeFile"))
		if _, header, whole := f.send(http.MethodGet, "/v1/results/"+address[1], "", ""); (len(whole) == 3_000_000 && header.Get("Content-Type") == "text/plain") != sameCaller {
			f.Errorf("the file has %d bytes and the headers %v", len(whole), header)
		}
	})
}

func (f *fixture) listedOutput(session *mcp.ClientSession, name string) *schema.Schema {
	list, err := session.ListTools(f.Context(), nil)
	if err != nil {
		f.Fatal(err)
	}
	listed, _ := json.Marshal(list.Tools[slices.IndexFunc(list.Tools, func(tool *mcp.Tool) bool { return tool.Name == name })].OutputSchema)
	compiled, err := schema.Compile(listed)
	if err != nil {
		f.Fatal(err)
	}
	return compiled
}

func TestWhatZodParsesMeetsTheListedSchema(t *testing.T) {
	f := open(t, project(t))
	session := f.connect("http", newRevision, nil)
	for _, name := range []string{"parsed3", "parsed4"} {
		const want = `{"length":3,"big":"7","when":"1970-01-01T00:00:00.000Z","map":{"a":1},"set":[1],"unit":"kg"}`
		got := f.callMCP(session, name, "")
		if err := f.listedOutput(session, name).Validate([]byte(got.text)); err != nil || got.text != want {
			t.Errorf("%s gave %+v: %v", name, got, err)
		}
	}
}

func TestACutResultStillMeetsTheListedSchema(t *testing.T) {
	f := open(t, project(t))
	session := f.connect("http", newRevision, nil)
	result, structured, _ := f.handed(session, "typed", `{"rows":5000}`)
	if err := f.listedOutput(session, "typed").Validate(structured); err != nil || result.IsError || !strings.Contains(string(structured), "cut short") {
		t.Errorf("%v: %s", err, structured)
	}
	if result, _, _ := f.handed(session, "rigid", `{}`); !result.IsError || !strings.Contains(result.Content[0].(*mcp.TextContent).Text, "ran and succeeded") {
		t.Errorf("with no shorter form, the result is %+v", result.Content[0])
	}
}
