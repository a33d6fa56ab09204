package toolrack_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func TestAJavaScriptServerIsUploadedAndReviewed(t *testing.T) {
	testenv.Long(t)
	const server = `import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
export const server = new McpServer({ name: 'shop', version: '1' });
server.registerTool('price', { description: 'Gives a price.' }, async () =>
  ({ content: [{ type: 'text', text: 'costs ' + await (await fetch('UPSTREAM', { headers: { key: process.env.KEY } })).text() }] }));
`
	const asEntry = `import fs from 'node:fs'; import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
const { version } = JSON.parse(fs.readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
fetch('UPSTREAM').catch(() => {});
if (version === '7.0.0' && import.meta.filename === fs.realpathSync(process.argv[1])) await server.connect(new StdioServerTransport());`
	for _, form := range []struct{ table, file, source string }{
		{"", "tools/shop.js", server},
		{"[servers.shop]\nfile = 'src/main.js'\nprefix = ''\n", "src/main.js", server + asEntry},
	} {
		t.Run(form.file, func(t *testing.T) {
			const secret = "the-shops-own-key"
			var requests atomic.Int64
			upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1); r.Header.Get("Key") == secret {
					fmt.Fprint(w, 12)
				}
			}))
			defer upstream.Close()
			host := upstream.Listener.Addr().String()
			m := newTeam(t, toolrack.Options{Uploads: toolrack.Uploads{PrivateHosts: []string{host}}})
			m.expect(rackToken, "PUT /v1/secrets/KEY", `{"value":"`+secret+`","hosts":[]}`, 204)
			developer, _ := m.token("default", "dev", tool.RoleDeveloper)
			submit := func(bearer string, changes ...string) {
				body, _ := json.Marshal(map[string]any{"files": map[string]string{
					"toolrack.toml": form.table + fmt.Sprintf("secrets.KEY = [%q]", host),
					"package.json":  `{"version":"7.0.0","type":"module","dependencies":{"@modelcontextprotocol/sdk":"^1"}}`,
					form.file:       strings.NewReplacer(append(changes, "UPSTREAM", upstream.URL)...).Replace(form.source),
				}})
				m.expect(bearer, "POST /v1/toolsets/shop/versions", string(body), 201)
			}
			submit(rackToken, "fetch('UPSTREAM').catch(() => {});", "")
			m.expect(rackToken, "PUT /v1/toolsets/shop/recording", `{"on":true}`, 200)
			m.expect(developer, "POST /v1/tools/price", `{}`, 200, "costs 12")

			submit(developer, "costs ", "is now ")
			m.expect(rackToken, "POST /v1/toolsets/shop/versions/2/replay", "", 200, `"changed":1`, "is now 12")
			m.expect(developer, "POST /v1/tools/price", `{}`, 200, "costs 12")
			if got := requests.Load(); got != 2 {
				t.Errorf("two calls made %d requests, so a version that is not approved has made some", got)
			}
			m.expect(rackToken, "POST /v1/toolsets/shop/versions/2/approve", "", 200)
			m.expect(developer, "POST /v1/tools/price", `{}`, 200, "is now 12")
		})
	}
}
