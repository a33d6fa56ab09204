package toolrack_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/tool"
)

func TestReviewShowsTheCallsThatAVersionChanges(t *testing.T) {
	var requests atomic.Int64
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"price":%d,"key":%q}`, 100+requests.Add(1), r.Header.Get("X-Key"))
	}))
	defer upstream.Close()
	host := upstream.Listener.Addr().String()
	m := newTeam(t, toolrack.Options{Uploads: toolrack.Uploads{PrivateHosts: []string{host}}})
	const secret, other = "the-shops-own-key", "a-key-of-another-toolset"
	m.expect(rackToken, "PUT /v1/secrets/KEY", `{"value":"`+secret+`","hosts":[]}`, 204)
	m.expect(rackToken, "PUT /v1/secrets/OTHER", `{"value":"`+other+`","hosts":[]}`, 204)
	developer, _ := m.token("default", "dev", tool.RoleDeveloper)
	alpha, _ := m.token("default", "alpha", tool.RoleCaller, `,"namespaces":["north"]`)
	stranger, _ := m.token("acme", "peer", tool.RoleManager)

	settings := fmt.Sprintf("[secrets]\nKEY = [%q]", host)
	source := fmt.Sprintf(`import { defineTool } from 'toolrack';
let token;
const get = async (path) => (await fetch(%q + path, { headers: { 'x-key': process.env.KEY } })).json();
export const quote = defineTool({ description: 'Quotes.', input: { type: 'object' }, async execute({ n }) {
  const { price, key } = await get('/price/' + n);
  return { price, key, at: Date.now(), id: crypto.randomUUID() };
} });
export const cached = defineTool({ description: 'Keeps a token.', input: { type: 'object' }, execute: async () => (token ??= await get('/token')) });`, upstream.URL)
	submit := func(bearer, settings, source string) {
		body, _ := json.Marshal(map[string]any{"files": map[string]string{"toolrack.toml": settings, "tools/shop.js": source}})
		m.expect(bearer, "POST /v1/toolsets/shop/versions", string(body), 201)
	}
	submit(rackToken, settings, source)
	m.expect(alpha, "POST /v1/tools/cached", `{}`, 200)
	m.expect(rackToken, "POST /v1/toolsets/shop/versions/1/replay", "", 409, "toolrack toolsets record shop")
	m.expect(developer, "PUT /v1/toolsets/shop/recording", `{"on":true}`, 403)
	m.expect(rackToken, "PUT /v1/toolsets/shop/recording", `{"on":true}`, 200, `"on":true`, `"calls":0`)

	var affected []string
	for n := range 100 {
		id := member(t, m.expect([]string{alpha, developer}[n%2], "POST /v1/tools/quote", fmt.Sprintf(`{"n":%d,"note":%q}`, n, other), 200), "id")
		if n%10 == 3 || n == 50 {
			affected = append(affected, id)
		}
	}
	unreplayable := member(t, m.expect(alpha, "POST /v1/tools/cached", `{}`, 200), "id")
	submit(developer, settings, strings.NewReplacer("return { price,", "return { price: n % 10 === 3 ? -1 : price,", "'/price/' + n", "(n === 50 ? '/v2/' : '/price/') + n").Replace(source))

	sent := requests.Load()
	m.expect(developer, "POST /v1/toolsets/shop/versions/2/replay", "", 403)
	m.expect(stranger, "POST /v1/toolsets/shop/versions/2/replay", "", 404)
	answer := m.expect(rackToken, "POST /v1/toolsets/shop/versions/2/replay", "", 200, `"calls":101,"same":89,"changed":11,"notReplayable":1,"skipped":0`,
		`+  \"price\": -1`, `+GET `+upstream.URL+`/v2/50`)
	var report registry.Replay
	if err := json.Unmarshal([]byte(answer), &report); err != nil {
		t.Fatal(err)
	}
	ids := map[replay.Status][]string{}
	for _, verdict := range report.Differences {
		ids[verdict.Status] = append(ids[verdict.Status], verdict.ID)
	}
	if !slices.Equal(ids[replay.Changed], affected) || !slices.Equal(ids[replay.NotReplayable], []string{unreplayable}) {
		t.Errorf("got %v, want %v changed and %s not replayable", ids, affected, unreplayable)
	}
	if strings.Contains(answer, secret) || strings.Contains(answer, other) {
		t.Errorf("the review shows a secret: %s", answer)
	}

	submit(developer, "[secrets]\nKEY = { reveal = true }", strings.Replace(source, "const { price, key }", "return [...process.env.KEY].join('_'); const { price, key }", 1))
	if answer = m.expect(rackToken, "POST /v1/toolsets/shop/versions/3/replay", "", 200, `"changed":100`); strings.Contains(answer, "s_h_o_p") {
		t.Error("a pending version was given a secret's value")
	}
	submit(developer, fmt.Sprintf("[allow]\nnet = [%q]\n[secrets]\nKEY = ['example.com']", host), source)
	m.expect(rackToken, "POST /v1/toolsets/shop/versions/4/replay", "", 200, `"changed":100`, "+denied: the tool may not send the secret KEY")
	submit(developer, "[secrets]\nKEY = ['example.com']", source)
	m.expect(rackToken, "POST /v1/toolsets/shop/versions/5/replay", "", 200, `"changed":100`, "+denied: the tool may not reach "+host)
	if more := requests.Load() - sent; more != 0 {
		t.Errorf("%d requests reached the upstream server", more)
	}

	m.expect(rackToken, "PUT /v1/toolsets/shop/recording", `{"on":false}`, 200, `"on":false`, `"calls":0`)
	m.expect(alpha, "POST /v1/tools/quote", `{"n":1}`, 200)
	m.expect(rackToken, "PUT /v1/toolsets/shop/recording", `{"on":true}`, 200, `"calls":0`)
}

func TestReplaysAtOnceAreBounded(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	const function = `{"description":"Waits.","code":"function execute() { return %s; }"}`
	m.expect(rackToken, "PUT /v1/functions/wait", fmt.Sprintf(function, "1"), 201)
	m.expect(rackToken, "PUT /v1/toolsets/wait/recording", `{"on":true}`, 200)
	m.expect(rackToken, "POST /v1/tools/wait", `{}`, 200)
	developer, _ := m.token("default", "dev", tool.RoleDeveloper)
	m.expect(developer, "PUT /v1/functions/wait", fmt.Sprintf(function, "new Promise((done) => setTimeout(done, 1500))"), 201)
	statuses := make(chan int)
	for range 6 {
		go func() {
			status, _ := m.send(rackToken, "POST /v1/toolsets/wait/versions/2/replay", "")
			statuses <- status
		}()
	}
	got := map[int]int{}
	for range 6 {
		got[<-statuses]++
	}
	if got[200] != 3 || got[503] != 3 {
		t.Errorf("got %v", got)
	}
	m.expect(rackToken, "POST /v1/toolsets/wait/versions/1/replay", "", 200, `"same":1`)
}

func TestRecordingsAreBounded(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	m.expect(rackToken, "PUT /v1/functions/pad", `{"description":"Pads.","code":"function execute({ n }) { return 'x'.repeat(n); }"}`, 201)
	m.expect(rackToken, "PUT /v1/toolsets/pad/recording", `{"on":true}`, 200)
	for _, step := range []struct{ calls, size, kept int }{{1, 2 << 20, 0}, {600, 1, 600}, {410, 1, 1000}, {34, 1_000_000, 33}} {
		for range step.calls {
			if _, err := m.rack.Call(t.Context(), "pad", fmt.Appendf(nil, `{"n":%d}`, step.size)); err != nil {
				t.Fatal(err)
			}
		}
		m.expect(rackToken, "GET /v1/toolsets/pad/recording", "", 200, fmt.Sprintf(`"calls":%d}`, step.kept))
	}
}
