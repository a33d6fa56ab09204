package servers_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/sandbox"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// shopTools is the body of a server on either version of the SDK, which take the same calls but for their handlers' contexts.
const shopTools = `
import { z } from 'zod';
let count = 0, cancelled = 0;
const server = new McpServer({ name: 'shop', version: '1' });
const add = (name, run) => server.registerTool(name, { inputSchema: z.object({ url: z.string().optional() }) },
  async (input, extra) => ({ content: [{ type: 'text', text: String(await run(input, extra.signal ?? extra.mcpReq.signal)) }] }));
add('count', () => { console.log('stray'); process.stdout.write('{ half a line'); return ++count; });
add('get', async ({ url }) => await (await fetch(url, { headers: { key: process.env.KEY } })).text() + ' ' + Math.random());
add('wait', ({ url }, signal) => { signal.onabort = () => cancelled++; return fetch(url); });
add('cancelled', () => cancelled);
add('spin', () => { for (;;); });
add('quit', () => process.exit(3));
`

const (
	sdk1 = "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'; import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';"
	sdk2 = "import { McpServer } from '@modelcontextprotocol/server'; import { serveStdio } from '@modelcontextprotocol/server/stdio';"
)

func TestServersOfTheSDK(t *testing.T) {
	testenv.Long(t)
	const entry = "[servers.shop]\nfile = 'main.js'\nprefix = ''\n"
	for name, form := range map[string]struct{ table, file, source string }{
		"entry of 1":  {entry, "main.js", sdk1 + shopTools + "await server.connect(new StdioServerTransport()); await new Promise(() => {});"},
		"entry of 2":  {entry, "main.js", sdk2 + shopTools + "serveStdio(() => server);"},
		"export of 1": {"", "tools/shop.js", sdk1 + shopTools + "export default server; await server.connect(new StdioServerTransport());"},
		"export of 2": {"", "tools/shop.js", sdk2 + shopTools + "export const low = server.server; export { server };"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			waiting := make(chan struct{})
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1); r.URL.Path == "/wait" {
					close(waiting)
					<-r.Context().Done()
				}
				fmt.Fprint(w, r.URL.Path, " ", r.Header.Get("Key") == remoteKey)
			}))
			t.Cleanup(web.Close)
			rack := openWith(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{
				".env":          "KEY=" + remoteKey,
				"package.json":  `{"type":"module","dependencies":{"@modelcontextprotocol/sdk":"^1","@modelcontextprotocol/server":"^2"}}`,
				"toolrack.toml": form.table + fmt.Sprintf("secrets.KEY = [%q]\n[tools.spin]\nlimits.cpu = '200ms'", web.Listener.Addr()),
				form.file:       form.source,
			})})
			if problems := rack.Problems(); len(problems) > 0 {
				t.Fatal(problems)
			}
			at := func(path string) string { return fmt.Sprintf(`{"url":%q}`, web.URL+path) }
			gives(t, rack, "count", `{}`, "1")
			gives(t, rack, "count", `{}`, "2")
			gives(t, rack, "get", `{"url":"http://127.0.0.1:1"}`, "denied: get may not reach 127.0.0.1:1")
			north := tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, Namespaces: []string{"north"}})
			if result, err := rack.Call(north, "count", nil); err != nil || result.Text() != "1" {
				t.Errorf("a caller with a namespace got %q, %v", result.Text(), err)
			}

			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				<-waiting
				cancel()
			}()
			if _, err := rack.Call(ctx, "wait", []byte(at("/wait"))); err == nil {
				t.Error("a cancelled call succeeded")
			}
			storetest.Eventually(t, "the server to hear of the cancellation", func() bool {
				result, _ := rack.Call(t.Context(), "cancelled", nil)
				return result.Text() == "1"
			})

			gives(t, rack, "spin", `{}`, "timeout: spin ran JavaScript for more than")
			gives(t, rack, "count", `{}`, "1")
			gives(t, rack, "quit", `{}`, "tool_error: the tool called process.exit(3)")

			// These all wait for a fresh worker, and each must still be recorded with its own request.
			recordings := make([]*replay.Recording, 4)
			var group sync.WaitGroup
			for i := range recordings {
				group.Go(func() {
					ctx, recorder := replay.Record(t.Context())
					result, err := rack.Call(ctx, "get", []byte(at(fmt.Sprint("/", i))))
					if recordings[i], _ = recorder.Recording(); err != nil || !strings.HasPrefix(result.Text(), fmt.Sprintf("/%d true", i)) {
						t.Errorf("got %q, %v", result.Text(), err)
					}
				})
			}
			group.Wait()
			sent := requests.Load()
			for _, recording := range recordings {
				verdicts := replay.Run(t.Context(), recording, func(ctx context.Context, call *replay.Call) error {
					_, err := rack.Call(ctx, call.Tool, call.Input)
					return err
				})
				if len(verdicts) != 1 || verdicts[0].Status != replay.Same {
					t.Errorf("the replay gave %+v", verdicts)
				}
			}
			if requests.Load() != sent {
				t.Error("a replay made a request")
			}
		})
	}
}

// byHand serves one tool, which gives the value of an expression, with no SDK.
func byHand(expression string) string {
	return `require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const result = method === 'initialize' ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'n', version: '1' } }
    : method === 'tools/list' ? { tools: [{ name: 'tell', inputSchema: { type: 'object' } }] }
    : { content: [{ type: 'text', text: String(` + expression + `) }] };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`
}

func TestEntryFileIsTheMainModule(t *testing.T) {
	testenv.Long(t)
	const facts = "[version, util.parseArgs({ strict: false }).positionals, os.tmpdir(), process.env.MODE, require('./other.cjs')].join(' ')"
	dir := testenv.Project(t, map[string]string{
		".env":         "LEVEL=high\nKEY=" + remoteKey,
		"package.json": `{"version":"4.5.6"}`,
		"toolrack.toml": `
[servers.module]
file = 'src/main.mjs'
args = ['--level', '${LEVEL}']
env.MODE = 'very ${LEVEL}'
env.TMPDIR = '/scratch/'
allow.env = ['LEVEL']
[servers.installed]
package = 'installed'
[servers.keyless]
file = 'src/keyless.cjs'
[servers.silent]
file = 'src/other.cjs'
[servers.throws]
file = 'src/throws.cjs'
[servers.absent]
file = 'src/absent.js'`,
		"src/main.mjs": `import fs from 'node:fs'; import os from 'node:os'; import util from 'node:util'; import { pathToFileURL } from 'node:url';
const { version } = JSON.parse(fs.readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
if (import.meta.main && import.meta.url === pathToFileURL(fs.realpathSync(process.argv[1])).href) {` + byHand(facts) + "}",
		"src/other.cjs":                       "module.exports = require.main === module;",
		"src/keyless.cjs":                     "if (!process.env.KEY) { console.error('set KEY first'); process.exit(2); }",
		"src/throws.cjs":                      "\nsetTimeout(() => { throw new Error('no luck'); });",
		"node_modules/installed/package.json": `{"name":"installed","bin":{"helper":"x.js","installed-mcp":"bin/run"}}`,
		"node_modules/installed/bin/run":      "#!/usr/bin/env node\nif (require.main === module) {" + byHand("'from bin'") + "}",
	})
	rack := openWith(t, toolrack.Options{Dir: dir})
	gives(t, rack, "module_tell", `{}`, "4.5.6 high /scratch very high false")
	gives(t, rack, "installed_tell", `{}`, "from bin")
	problems := fmt.Sprint(rack.Problems())
	for _, want := range []string{
		"process.exit(2)", "set KEY first", "may not read the variable KEY", "without answering on its standard input",
		"no luck (src/throws.cjs:2)", "the server absent cannot be built: there is no file src/absent.js",
	} {
		if !strings.Contains(problems, want) {
			t.Errorf("the problems lack %q: %s", want, problems)
		}
	}
}

func TestPackageIsLockedAndListedFromTheCache(t *testing.T) {
	testenv.Long(t)
	const name = "@modelcontextprotocol/server-memory"
	dir := testenv.Project(t, map[string]string{"data/.keep": ""})
	settings := fmt.Sprintf("[servers.memory]\npackage = %q\nenv.MEMORY_FILE_PATH = %q\nallow.write = ['data']", name, filepath.Join(dir, "data", "graph"))
	if err := os.WriteFile(filepath.Join(dir, "toolrack.toml"), []byte(settings), 0o644); err != nil {
		t.Fatal(err)
	}
	first := openWith(t, toolrack.Options{Dir: dir})
	gives(t, first, "memory_create_entities", `{"entities":[{"name":"Ledger","entityType":"book","observations":[]}]}`, "")
	first.Close()
	if lock, _ := os.ReadFile(filepath.Join(dir, "toolrack.lock")); !strings.Contains(string(lock), name+"@") {
		t.Errorf("the lock lacks the package: %s", lock)
	}

	before := sandbox.Running()
	second := openWith(t, toolrack.Options{Dir: dir})
	if names := toolNames(t, second); !strings.Contains(names, "memory_read_graph") || sandbox.Running() > before {
		t.Errorf("lists %q, with %d more workers", names, sandbox.Running()-before)
	}
	if result, err := second.Call(t.Context(), "memory_read_graph", nil); err != nil || !strings.Contains(result.Text(), "Ledger") {
		t.Errorf("got %q, %v", result.Text(), err)
	}
}
