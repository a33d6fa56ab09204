package modes_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

func named(name, description string) tool.Tool {
	return tool.New(name, description, func(context.Context, struct{}) (string, error) { return "from " + name, nil })
}

func TestSearchMode(t *testing.T) {
	eachClient(t, func(t *testing.T, transport, revision string) {
		f := setUp(t, "[tools.chart]\nrate = '1/min'")
		c := f.connect(transport, revision, "search", "accept")
		has(t, c.list(), "call_tool:", "search_tools:", "there are 6", "!add:", "!run_script")
		for _, test := range []struct {
			tool, input string
			want        []string
		}{
			{"search_tools", `{"query":"how do I pay customers back?"}`, []string{`[{"name":"refund_order"`, `"required":["id"]`, "!chart"}},
			{"search_tools", `{"query":"first term"}`, []string{`"name":"add"`}},
			{"search_tools", `{"query":"who-am-i"}`, []string{`[{"name":"who-am-i"`}},
			{"search_tools", `{"query":"zebra \" OR *"}`, []string{"No tool has", "refund_order"}},
			{"search_tools", `{"query":"?"}`, []string{"No tool has"}},
			{"search_tools", `{"query":"a","limit":99}`, []string{"invalid_input", "limit"}},
			{"call_tool", `{"name":"add","input":{"a":9007199254740993,"b":2}}`, []string{"9007199254740995"}},
			{"call_tool", `{"name":"add","input":"{\"a\":1,\"b\":2}"}`, []string{"3", "!invalid"}},
			{"call_tool", `{"name":"add"}`, []string{"invalid_input", "a"}},
			{"call_tool", `{"name":"add","arguments":{"a":1}}`, []string{"invalid_input", "arguments"}},
			{"call_tool", `{"name":"call_tool"}`, []string{"not_found", "search_tools"}},
			{"call_tool", `{"name":"chart"}`, []string{`{"rows":2}`, "ImageContent", "data: for the application"}},
			{"call_tool", `{"name":"chart"}`, []string{"rate_limited"}},
			{"call_tool", `{"name":"refund_order","input":{"id":7}}`, []string{"refunded 7"}},
			{"add", `{"a":4}`, []string{"4"}},
		} {
			has(t, c.call(test.tool, test.input), test.want...)
		}
		f.counted(1, 1)
		has(t, f.send("GET /v1/calls?tool=refund_order", ""), `"tool":"refund_order"`)
		const refund = `{"name":"refund_order","input":{"id":7}}`
		has(t, f.connect(transport, revision, "search", "decline").call("call_tool", refund), "declined to approve refund_order")
		has(t, f.connect(transport, revision, "search", "").call("call_tool", refund), "approval_required: refund_order")
		f.counted(0, 1)
	})
}

func TestACallerFindsOnlyItsOwnTools(t *testing.T) {
	f := setUp(t, "")
	var crowd []tool.Tool
	for i := range 200 {
		crowd = append(crowd, named(fmt.Sprint("invoice_", i), "Invoice, invoice."))
	}
	storetest.Must(t, f.rack.Add(append(crowd, named("own", "Among much else that it does, it sends an invoice."))...))
	f.send("PUT /v1/agents/narrow", `{"tools":["own","search_tools"],"mode":"code"}`)
	wide, narrow := f.connect("http", newRevision, "search", ""), f.connect("http", newRevision, "narrow", "")
	has(t, wide.call("search_tools", `{"query":"invoice"}`), "invoice_", `!"own"`)
	has(t, narrow.call("search_tools", `{"query":"invoice"}`), "own(", "!invoice_")
	has(t, narrow.call("search_tools", `{"query":"invoice_1"}`), "!invoice_1")
	has(t, narrow.call("call_tool", `{"name":"invoice_1"}`), "not_found")
	has(t, narrow.run(`return tools.invoice_1()`), "not_found")
	has(t, f.connect("http", newRevision, "code", "").list(), "there are 207", "!declare const")

	f.rack.Remove("own")
	storetest.Must(t, f.rack.Add(named("own", "Feeds the zebra."), named("search_tools", "Has a front's name.")))
	has(t, narrow.call("search_tools", `{"query":"zebras"}`), "Feeds the zebra")
	has(t, narrow.call("search_tools", `{"query":"invoice"}`), "No tool has")
	has(t, narrow.call("call_tool", `{"name":"search_tools"}`), "from search_tools")

	has(t, f.send("PUT /v1/agents/narrow", `{"mode":"all"}`), "mode: expected search or code")
	f.send("PUT /v1/agents/narrow", `{"tools":["own"]}`)
	has(t, narrow.list(), "own: Feeds", "!call_tool")
}

func TestTheAssistantFollowsItsAgentsMode(t *testing.T) {
	model := llmtest.New(t)
	f := setUp(t, "", model.Files("compatible/small"))
	ask := func(agent, name, arguments string) string {
		model.Script(llmtest.Answer{Calls: []llmtest.Call{{Name: name, Arguments: arguments}}}, llmtest.Answer{Text: "Done."})
		return f.send("POST /v1/chat", fmt.Sprintf(`{"agent":%q,"messages":[{"role":"user","content":"Hi"}]}`, agent))
	}
	has(t, ask("code", "run_script", scriptInput(`return await tools.add({ a: 40, b: 2 }) + "!"`)), "42!", "Done.")
	has(t, fmt.Sprint(model.Last().Tools), "[call_tool run_script search_tools]")
	has(t, ask("code", "run_script", scriptInput(`await tools.refund_order({ id: 1 })`)), "approval_required", "call_tool", "Done.")
	has(t, ask("search", "call_tool", `{"name":"refund_order","input":{"id":1}}`), `"toolName":"refund_order"`, "tool-approval-request", "!Done.")
	f.counted(0, 0)
}
