package modes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func TestScripts(t *testing.T) {
	testenv.Long(t)
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a script reached the network") }))
	defer upstream.Close()
	settings := fmt.Sprintf("[allow]\nnet = [%q]\nread = ['.']\nenv = ['REGION']\n[limits]\nmemory = '32MB'\n[tools.chart]\nrate = '1/min'",
		strings.TrimPrefix(upstream.URL, "http://"))
	f := setUp(t, settings, map[string]string{".env": "REGION=north", "note.txt": "private", "tools/double.js": "function execute(input) { return input.n * 2 }"})
	c := f.connect("http", newRevision, "code", "")
	has(t, c.list(), "/** Sums two numbers. */", "add(input: { /** The first term. */ a: number; b?: number })", `"who-am-i"(input?: `)
	for _, test := range []struct {
		name, script string
		want         []string
	}{
		{"types and await", "const n: number = await tools.add({ a: 1, b: 2 });\nreturn { n: await tools.double({ n }) }", []string{`{"n":6}`}},
		{"as it is saved", "\uFEFFconst a = 1; // one\r\nreturn a + 1 // two", []string{"2"}},
		{"as the caller", `return tools["who-am-i"]()`, []string{"code"}},
		{"many at once", `return (await Promise.all([...Array(100).keys()].map((a) => tools.add({ a })))).reduce((a, b) => a + b)`, []string{"4950"}},
		{"printing", `console.log("a", { b: 1 }); console.error("c")`, []string{"returned nothing", "printed:\na { b: 1 }\nc"}},
		{"printing much", `for (let i = 0; i < 1000; i++) console.log("é".repeat(50)); return 1`, []string{"bytes more]"}},
		{"no application data", `return [await tools.chart(), await tools.brief()]`, []string{`[{"rows":2},"3 rows"]`, "ImageContent", "!application"}},
		{"rates", `try { await tools.chart() } catch (error) { return error.code }`, []string{"rate_limited", "!line"}},
		{"fresh, first", `globalThis.left = 1; return tools`, []string{"{}"}},
		{"fresh, second", `return typeof left`, []string{"undefined"}},
		{"a throw", "console.log('so far');\nawait tools.add({ a: 1 });\nnull.x", []string{"tool_error: line 3: TypeError", "so far", "add (1 succeeded, 0 failed)"}},
		{"a value that JSON would lose", `return tools.add({ a: 1, b: Number("x") })`, []string{"cannot pass NaN for b"}},
		{"a failed call", "\nawait tools.add({ a: [] })", []string{"tool_error: line 2: invalid_input"}},
		{"a failed call that is not awaited", "\n\ntools.nothing(); return 1", []string{"line 3: not_found"}},
		{"calls that are not awaited", `[1].forEach(async (a) => console.log(await tools.add({ a: await tools.add({ a, b: 1 }), b: 5 })))`, []string{"printed:\n7"}},
		{"a syntax error", "const a = 1;\nconst b = ;", []string{"invalid_input: line 2: Unexpected"}},
		{"an open brace", "if (true) {\nreturn 1", []string{"invalid_input: line 2: the script ends"}},
		{"an import", "\nimport fs from 'node:fs'", []string{"line 2: a script has no imports"}},
		{"a dynamic import", "await import('node:fs')", []string{"a script has no imports"}},
		{"the network", fmt.Sprintf("await fetch(%q)", upstream.URL), []string{"denied: ", "can only call `tools`"}},
		{"files", `return process.getBuiltinModule("fs").readFileSync("note.txt", "utf8")`, []string{"denied: line 1", "!private"}},
		{"variables", `return process.env`, []string{"{}"}},
		{"a cycle", `const a = []; a.push(a); return a`, []string{"tool_error", "circular"}},
		{"a large result", `return "x".repeat(1e6)`, []string{"The result is cut"}},
		{"calls without end", `for (;;) try { await tools.nothing() } catch {}`, []string{"rate_limited", "more than 1000 calls"}},
		{"a wait without end", `await new Promise(() => {})`, []string{"never happens"}},
		{"memory", `const all = []; for (;;) all.push(new Uint8Array(1 << 20))`, []string{"memory_limit"}},
		{"too long", strings.Repeat(";", 65<<10), []string{"invalid_input", "64 KB"}},
		{"too deep", strings.Repeat("[", 64<<10), []string{": ", "!returned"}},
	} {
		t.Run(test.name, func(t *testing.T) { has(t, client{c.ClientSession, t}.run(test.script), test.want...) })
	}
	has(t, f.send("GET /v1/calls?tool=double", ""), `"tool":"double"`, `"agent":"code"`)
	has(t, f.send("GET /v1/calls?tool=run_script", ""), `"tool":"run_script"`)
}

func TestAScriptThatLoops(t *testing.T) {
	testenv.Long(t)
	c := setUp(t, "[limits]\ncpu = '1s'").connect("http", newRevision, "code", "")
	has(t, c.run(`console.log("in"); for (;;) {}`), "timeout: the script ran JavaScript for more than 1s", "printed:\nin")
	has(t, c.run(`for (;;) try { await null } catch {}`), "timeout: the script ran JavaScript")
}

func TestApprovalInAScript(t *testing.T) {
	const script = `const done = [];
		for (const id of [1, 2]) done.push(await tools.refund_order({ id }).catch((error) => error.message));
		return done`
	eachClient(t, func(t *testing.T, transport, revision string) {
		f := setUp(t, "")
		has(t, f.connect(transport, revision, "code", "").run(script), "approval_required", "call_tool")
		f.counted(0, 0)
		willing := f.connect(transport, revision, "code", "accept")
		has(t, willing.run(script), `["refunded 1","refunded 2"]`)
		f.counted(2, 2)
		has(t, f.connect(transport, revision, "code", "decline").run(script), "declined to approve refund_order")
		f.counted(0, 2)
	})
}

func TestTimeoutEndsAScriptsCalls(t *testing.T) {
	f := setUp(t, "[limits]\ntimeout = '2s'\n[tools.hang]\nlimits = { timeout = '1h' }")
	has(t, f.connect("stdio", newRevision, "code", "").run("await tools.hang()"), "timeout: the script did not finish within 2s", "hang (0 succeeded, 1 failed)")
	storetest.Eventually(t, "the call ends", func() bool { return f.hanging.Load() == 0 })
}

func TestScriptsAtOnceAndCancelling(t *testing.T) {
	f := setUp(t, "")
	c := f.connect("stdio", newRevision, "code", "")
	ctx, cancel := context.WithCancel(t.Context())
	var scripts sync.WaitGroup
	for range 8 {
		scripts.Go(func() {
			input := scriptInput("await Promise.all([...Array(20)].map(() => tools.hang()))")
			if result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: "run_script", Arguments: json.RawMessage(input)}); err == nil {
				t.Errorf("a cancelled script gave %v", result.Content[0])
			}
		})
	}
	storetest.Eventually(t, "each script has 8 calls running", func() bool { return f.hanging.Load() == 64 })
	has(t, c.run("return 1"), "rate_limited", "8 running already")
	cancel()
	scripts.Wait()
	storetest.Eventually(t, "the calls end", func() bool { return f.hanging.Load() == 0 })
	storetest.Eventually(t, "there is room again", func() bool { return c.run("return 1") == "1" })
}

func TestAnAnswerNeverStartsAScriptAgain(t *testing.T) {
	f := setUp(t, "")
	post := func(more string) string {
		return f.send("POST /agents/code/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_script","arguments":`+
			scriptInput("return tools.refund_order({ id: 1 })")+more+`,"_meta":{"io.modelcontextprotocol/protocolVersion":"`+newRevision+
			`","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}}}`,
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream",
			"Mcp-Protocol-Version", newRevision, "Mcp-Method", "tools/call", "Mcp-Name", "run_script")
	}
	var asked struct{ Result struct{ RequestState string } }
	storetest.Must(t, json.Unmarshal([]byte(post("")), &asked))
	state := fmt.Sprintf(`,"requestState":%q`, asked.Result.RequestState)
	has(t, post(state), "input_required", state[1:])
	f.counted(0, 0)
	accepted := state + `,"inputResponses":{"approval":{"action":"accept"}}`
	has(t, post(accepted), "refunded 1")
	has(t, post(accepted), "no longer waits")
	f.counted(1, 0)
}

func TestAScriptsCallsAreHeldToTheQuota(t *testing.T) {
	f := setUp(t, "")
	for _, step := range [][3]string{
		{http.MethodPost, "/v1/tenants", `{"name":"acme"}`},
		{http.MethodPut, "/v1/tenants/acme/quotas", `{"callsInFlight":1,"callsPerSecond":5}`},
	} {
		request, response := httptest.NewRequest(step[0], step[1], strings.NewReader(step[2])), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+operatorToken)
		if f.rack.Handler().ServeHTTP(response, request); response.Code >= 300 {
			t.Fatal(response.Body)
		}
	}
	f.caller = &tool.Caller{Tenant: "acme", User: "alpha"}
	has(t, f.connect("stdio", newRevision, "code", "").run("for (;;) console.log(await tools.add({ a: 7 }))"), "printed:\n7", "5 calls a second")
}
