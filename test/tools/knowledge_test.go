package tools

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

const docsSetting = "[assistant]\ndocs = [\"docs\"]\n"

func TestKnowledgeInATool(t *testing.T) {
	f := open(t, files{
		"toolrack.toml": docsSetting,
		"docs/a.md":     "# Birds\n## Waders\nA heron stands still.",
		"tools/list_docs.ts": `import { defineTool, knowledge } from 'toolrack';
			const early = await knowledge.list().catch((error) => error.code);
			export default defineTool({ description: 'd', async execute() {
				const { hits } = await knowledge.search('where are the herons?', { limit: 1 });
				return [early, hits[0].heading, (await knowledge.read(hits[0].file)).title, await knowledge.read('b.md').catch((error) => error.code)];
			} });`,
	})
	f.expectNames("list_docs read_doc search_docs")
	f.expect("list_docs", `{}`, `["ERR_ACCESS_DENIED","Birds > Waders","Birds","not_found"]`)
	f.expectParts("search_docs", `{"query":" "}`, "invalid_input")
	f.contains(f.outcome(tool.WithCaller(t.Context(), tool.Caller{Tenant: "other"}), "search_docs", `{"query":"heron"}`), "not_found")
}

func TestUploadedDocumentsReachOnlyTheirCallers(t *testing.T) {
	f := openWith(t, toolrack.Options{Token: "operator-token-for-this-test", Dir: testenv.Project(t, files{
		"tools/count.ts": `import { defineTool, knowledge } from 'toolrack';
			export default defineTool({ description: 'd', execute: async () => (await knowledge.list()).length });`,
	})})
	send := func(method, path, body string, want int) {
		t.Helper()
		request, answer := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer operator-token-for-this-test")
		request.Header.Set("Content-Type", "application/json")
		if f.Handler().ServeHTTP(answer, request); answer.Code != want {
			t.Fatalf("%s %s: %d %s", method, path, answer.Code, answer.Body)
		}
	}
	f.expectNames("count")
	send("POST", "/v1/docs", `{"files":{"hr/pay.md":"salaries"},"namespaces":["hr"]}`, http.StatusCreated)
	send("GET", "/v1/docs/hr%2Fpay.md", "", http.StatusOK)
	for namespace, want := range map[string][2]string{"hr": {"1", "hr/pay.md"}, "it": {"0", "not_found"}} {
		ctx := tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "u", Namespaces: []string{namespace}})
		f.contains(f.outcome(ctx, "count", `{}`), want[0])
		f.contains(f.outcome(ctx, "search_docs", `{"query":"salary"}`), want[1])
	}
	send("DELETE", "/v1/docs/hr%2Fpay.md", "", http.StatusNoContent)
	send("DELETE", "/v1/docs/hr%2Fpay.md", "", http.StatusNotFound)
	f.expectNames("count")
}

func TestEventCatalog(t *testing.T) {
	const service = "docs/domains/Shop/services/"
	f := open(t, files{
		"toolrack.toml":                 docsSetting + "[tools.search_docs]\nrate = \"2/hour\"",
		"docs/domains/Shop/index.mdx":   "---\nid: Shop\nservices: [{id: Orders}]\n---",
		service + "Orders/index.mdx":    "---\nid: Orders\nversion: 1.10\nowners: [{id: red}]\nsends: [{id: Placed, version: ^2.0.0}]\n---\n# A\na\n## B\nb\n# C\n" + strings.Repeat("é", 20000),
		service + "Orders/changelog.md": "---\nid: Log\n---",
		service + "Mail/index.md":       "---\nid: Mail\nversion: 1.0.0\nreceives: [{id: Placed, version: 1.x}]\n---",
		"docs/teams/red.mdx":            "---\nid: red\n---",

		service + "Orders/events/Placed/index.mdx":                  "---\nid: Placed\nversion: 2.1.0\n---",
		service + "Orders/events/Placed/versioned/1.9.0/index.mdx":  "---\nid: Placed\nversion: 1.9.0\n---\nheron",
		service + "Orders/events/Placed/versioned/1.10.0/index.mdx": "---\nid: Placed\nversion: 1.10.0\n---",
		service + "Mail/versioned/0.1.0/index.md":                   "---\nid: Mail\nversion: 0.1.0\nsends: [Placed]\n---",
	})
	for _, test := range [][3]string{
		{"read_doc", `{"id":"Placed"}`, `"versions":["2.1.0","1.10.0","1.9.0"],"sentBy":[{"id":"Orders","version":"1.10"}],"receivedBy":[{"id":"Mail","version":"1.0.0","usesVersion":"1.x"}]`},
		{"read_doc", `{"id":"Placed","version":"1.x"}`, `versioned/1.10.0/index.mdx`},
		{"read_doc", `{"id":"Placed","version":"3"}`, `Placed has no version "3"`},
		{"read_doc", `{"id":"Orders","heading":"a"}`, `"inDomains":[{"id":"Shop"}],"text":"# A\na\n## B\nb"`},
		{"read_doc", `{"id":"Orders","heading":"C"}`, `"nextOffset":24576`},
		{"read_doc", `{"id":"Orders","heading":"C","offset":40002}`, `"text":"é"}`},
		{"read_doc", `{"id":"red"}`, `"owns":["Orders"]`},
		{"read_doc", `{"file":"../toolrack.toml"}`, `invalid_input: there is no document`},
		{"list_docs", `{"kind":"message"}`, `"versions":["2.1.0","1.10.0","1.9.0"]}],"total":1`},
		{"list_docs", `{"kind":"service"}`, `"total":2`},
		{"list_docs", `{"owner":"red"}`, `"owners":["red"]}],"total":1`},
		{"list_docs", `{"kind":"bird"}`, `not a kind`},
		{"search_docs", `{"query":"who consumes Placed?","limit":2}`, `Mail/index.md`},
		{"search_docs", `{"query":"heron"}`, `"hits":[]`},
		{"search_docs", `{"query":"heron"}`, `rate_limited`},
	} {
		f.expectParts(test[0], test[1], test[2])
	}
}
