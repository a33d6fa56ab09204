//go:build unix

package toolrack_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// A latch is a tool that counts its runs, and holds each until it is opened or cancelled.
type latch struct {
	runs, stopped atomic.Int64
	open          chan struct{}
}

func newLatch() *latch { return &latch{open: make(chan struct{})} }

func (l *latch) tools() []tool.Tool {
	return append(goTools(), tool.Tool{Name: "hold", Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
		l.runs.Add(1)
		if call.Progress != nil {
			call.Progress(tool.Progress{Done: 1, Total: 2, Message: "half"})
		}
		select {
		case <-l.open:
			caller := tool.CallerFrom(ctx)
			return tool.NewResult(fmt.Sprint(call.ID, " for ", caller.User, " as ", caller.Role, " in ", caller.Namespaces), nil)
		case <-ctx.Done():
			l.stopped.Add(1)
			return tool.Result{}, ctx.Err()
		}
	}})
}

func (l *latch) awaitRuns(t *testing.T, runs int64) {
	t.Helper()
	storetest.Eventually(t, fmt.Sprint(runs, " calls have started"), func() bool { return l.runs.Load() >= runs })
}

// check is expect with headers.
func (m *team) check(token, route, body string, headers []string, status int, has string) string {
	m.t.Helper()
	got, text := m.send(token, route, body, headers...)
	if got != status || !strings.Contains(text, has) {
		m.t.Errorf("%s %v: got %d %.300s, want %d with %s", route, headers, got, text, status, has)
	}
	return text
}

func async(more ...string) []string { return append(more, "Prefer", "wait=1, Respond-Async") }

func keyed(key string, more ...string) []string { return append(more, "Idempotency-Key", key) }

// submit makes a call to be run later, and gives its id.
func (m *team) submit(token, name, input string, headers ...string) string {
	m.t.Helper()
	return member(m.t, m.check(token, "POST /v1/tools/"+name, input, async(headers...), 202, "id"), "id")
}

// await waits until a call has the first text, and checks that it has the others.
func (m *team) await(token, id string, has ...string) {
	m.t.Helper()
	var text string
	defer func() {
		if m.t.Failed() {
			m.t.Logf("the call was last seen as %.500s", text)
		}
	}()
	storetest.Eventually(m.t, "the call has "+has[0], func() bool {
		_, text = m.send(token, "GET /v1/calls/"+id, "")
		return strings.Contains(text, has[0])
	})
	m.expect(token, "GET /v1/calls/"+id, "", 200, has...)
}

// onBoth runs a test on two racks that share a database, of each kind.
func onBoth(t *testing.T, options toolrack.Options, test func(t *testing.T, l *latch, a, b *team)) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, location string) {
		l, options := newLatch(), options
		options.DB, options.Tools = location, l.tools()
		test(t, l, newTeam(t, options), newTeam(t, options))
	})
}

const succeeded = `"state":"succeeded"`

func TestDurableCallIsReadAndCancelledAnywhere(t *testing.T) {
	onBoth(t, toolrack.Options{}, func(t *testing.T, l *latch, a, b *team) {
		alpha, _ := a.token("acme", "alpha", tool.RoleDeveloper, `,"namespaces":["east"]`)
		boss, _ := a.token("acme", "boss", tool.RoleManager)
		beta, betaID := a.token("acme", "beta", tool.RoleCaller)
		stranger, _ := a.token("birch", "alpha", tool.RoleManager)

		id := a.submit(alpha, "hold", "")
		b.await(alpha, id, `"message":"half"`, `"state":"running"`, `"user":"alpha"`)
		for _, token := range []string{beta, stranger} {
			for _, route := range []string{"GET /v1/calls/" + id, "DELETE /v1/calls/" + id, "POST /v1/calls/" + id + "/cancel"} {
				b.expect(token, route, "", 404)
			}
		}
		second, revoked := a.submit(alpha, "hold", ""), b.submit(beta, "hold", "")
		l.awaitRuns(t, 3)
		b.expect(boss, "DELETE /v1/calls/"+second, "", 200)
		a.await(alpha, second, `"state":"cancelled"`, `"code":"unavailable"`, "after it had started")
		a.expect(rackToken, "DELETE /v1/tokens/"+betaID, "", 204)
		a.await(boss, revoked, `"state":"cancelled"`)

		close(l.open)
		b.await(alpha, id, succeeded, `"result":"`+id+` for alpha as developer in [east]"`)
		b.expect(alpha, "POST /v1/calls/"+id+"/cancel", "", 200, succeeded)
		if calls := b.expect(alpha, "GET /v1/calls", "", 200, id, second); strings.Count(calls, `"id"`) != 2 {
			t.Errorf("two calls are logged as %s", calls)
		}

		long := `{"n":9007199254740993,"text":"` + strings.Repeat("x", 100_000) + `"}`
		b.await(alpha, a.submit(alpha, "echo", long), succeeded, `"result":`+long, `"data":[1]`, `"notices":["noted"]`)
		b.await(alpha, a.submit(alpha, "fail", `{"Code":"timeout"}`), `"state":"failed"`, `"code":"timeout"`, `"message":"as asked"`)
	})
}

func TestDurableCallIsRefusedAtOnce(t *testing.T) {
	const source = `import { defineTool } from 'toolrack';
const input = { type: 'object', properties: { seats: { type: 'integer' } }, required: ['seats'] };
export const book = defineTool({ description: 'Books.', input, needsApproval: ({ seats }) => seats > 10, execute: ({ seats }) => seats });
export const look = defineTool({ description: 'Looks.', idempotent: true, execute: () => 1 });`
	m := newTeam(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{
		"tools/a.ts": source, "toolrack.toml": "[tools.look]\nrate = '1/hour'",
	})})
	boss, _ := m.token("acme", "boss", tool.RoleManager)
	upload, _ := json.Marshal(map[string]any{"files": map[string]string{"tools/a.ts": source, "toolrack.toml": "[tools.look]\nrate = '1/hour'"}})
	m.expect(boss, "POST /v1/toolsets/a/versions", string(upload), 201)
	for _, token := range []string{rackToken, boss} {
		m.check(token, "POST /v1/tools/none", "", async(), 404, "none")
		m.check(token, "POST /v1/tools/book", `{"seats":"many"}`, async(keyed("k")...), 422, "seats")
		approval := member(t, m.check(token, "POST /v1/tools/book", `{"seats":11}`, async(keyed("k")...), 428, "approval"), "approval")
		id := m.submit(token, "book", `{"seats":11}`, keyed("k", "Toolrack-Approval", approval)...)
		m.await(token, id, succeeded, `"result":11`)
		m.check(token, "POST /v1/tools/book", `{"seats":11}`, keyed("k", "Toolrack-Approval", approval), 200, id)
		m.check(token, "POST /v1/tools/book", `{"seats":11}`, async("Toolrack-Approval", approval), 428, "has been used")
		m.await(token, m.submit(token, "look", ""), succeeded)
		m.check(token, "POST /v1/tools/look", "", async(), 429, "its rate")
		if list := m.expect(token, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, 200); strings.Count(list, `"idempotentHint":true`) != 1 {
			t.Errorf("one tool is idempotent, and the list is %s", list)
		}
	}
	m.check(boss, "POST /v1/tools/book", `{"seats":1}`, keyed(strings.Repeat("k", 256)), 422, "255")

	bare := newTeam(t, toolrack.Options{Tools: goTools(), DB: toolrack.NoDB})
	bare.check(rackToken, "POST /v1/tools/echo", "", async(), 200, "result")
	bare.check(rackToken, "POST /v1/tools/echo", "", keyed("k"), 422, "needs a database")
}

func TestDurableKeys(t *testing.T) {
	onBoth(t, toolrack.Options{}, func(t *testing.T, l *latch, a, b *team) {
		alpha, _ := a.token("acme", "alpha", tool.RoleCaller)
		beta, _ := a.token("acme", "beta", tool.RoleCaller)

		leaving, leave := context.WithCancel(t.Context())
		go exchange(newRequest(t, a.url, "POST /v1/tools/hold", strings.NewReader(`{"a":1,"b":2}`), keyed("k", "Authorization", "Bearer "+alpha)...).WithContext(leaving))
		l.awaitRuns(t, 1)
		leave()
		id := b.submit(alpha, "hold", `{"a":1,"b":2}`, keyed("k")...)
		b.check(alpha, "POST /v1/tools/hold", `{"a":1}`, keyed("k"), 422, "another tool or input")
		b.check(alpha, "POST /v1/tools/echo", `{"a":1,"b":2}`, keyed("k"), 422, "another tool or input")

		var repeats sync.WaitGroup
		answers := make([]string, 8)
		for i := range answers {
			m := []*team{a, b}[i%2]
			repeats.Go(func() { m.check(alpha, "POST /v1/tools/hold", `{ "b":2, "a":1 }`, keyed("k"), 200, id+" for alpha") })
			repeats.Go(func() {
				answers[i] = m.check(beta, "POST /v1/tools/hold", `{"a":1,"b":2}`, keyed("k"), 200, "for beta")
			})
		}
		l.awaitRuns(t, 2)
		close(l.open)
		repeats.Wait()
		if l.runs.Load() != 2 || strings.Join(answers, "") != strings.Repeat(answers[0], len(answers)) {
			t.Errorf("two callers' keys ran %d calls, and one's answers were %q", l.runs.Load(), answers)
		}
		failure := a.check(alpha, "POST /v1/tools/fail", `{"Code":"timeout"}`, keyed("f"), 504, "as asked")
		b.check(alpha, "POST /v1/tools/fail", `{"Code":"timeout"}`, keyed("f"), 504, failure)
	})
}

func TestARepeatGetsTheSameBytes(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	m.expect(rackToken, "PUT /v1/functions/page", `{"description":"Gives HTML.","code":"function execute() { return '<b>a & b</b>'; }"}`, 201)
	first := m.check(rackToken, "POST /v1/tools/page", "", keyed("k"), 200, "<b>a & b</b>")
	m.check(rackToken, "POST /v1/tools/page", "", keyed("k"), 200, first)
}

func TestDurableQueueIsBoundedForEachTenant(t *testing.T) {
	const backlog = 34
	onBoth(t, toolrack.Options{Durable: toolrack.Durable{Backlog: backlog}}, func(t *testing.T, l *latch, a, b *team) {
		alpha, _ := a.token("acme", "alpha", tool.RoleCaller)
		var ids []string
		for len(ids) < backlog {
			if ids = append(ids, a.submit(alpha, "hold", "")); len(ids) == 32 {
				l.awaitRuns(t, 32)
			}
		}
		b.check(alpha, "POST /v1/tools/echo", "", async(), 503, "is full")
		b.await(rackToken, b.submit(rackToken, "echo", ""), succeeded)
		b.expect(alpha, "DELETE /v1/calls/"+ids[backlog-1], "", 200, `"state":"cancelled"`, "before it started")
		last := b.submit(alpha, "echo", "")
		close(l.open)
		for _, id := range append(ids[:backlog-1], last) {
			a.await(alpha, id, succeeded)
		}
		if l.runs.Load() != backlog-1 {
			t.Errorf("%d calls ran", l.runs.Load())
		}
	})
}

func TestDurableCallsAreHandedOverAtClose(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, location string) {
		l := newLatch()
		tools := l.tools()
		again := tools[len(tools)-1]
		again.Name, again.Idempotent = "again", true
		options := toolrack.Options{DB: location, Tools: append(tools, again)}
		a := newTeam(t, options)
		once, twice := a.submit(rackToken, "hold", ""), a.submit(rackToken, "again", "")
		l.awaitRuns(t, 2)
		storetest.Must(t, a.rack.Close())
		storetest.Eventually(t, "both tools stop", func() bool { return l.stopped.Load() == 2 })
		close(l.open)

		b := newTeam(t, options)
		b.await(rackToken, once, `"state":"failed"`, "had started")
		b.await(rackToken, twice, succeeded)
		if failures := b.expect(rackToken, "GET /v1/calls?code=unavailable", "", 200, once); strings.Contains(failures, twice) {
			t.Errorf("the log has the run that was handed over, and not the one that succeeded: %s", failures)
		}
	})
}

func TestDurableOutcomesExpire(t *testing.T) {
	onBoth(t, toolrack.Options{Durable: toolrack.Durable{Retention: time.Millisecond}}, func(t *testing.T, _ *latch, a, _ *team) {
		first := a.submit(rackToken, "echo", "", keyed("k")...)
		storetest.Eventually(t, "the key is free", func() bool { return a.submit(rackToken, "echo", "", keyed("k")...) != first })
		a.expect(rackToken, "GET /v1/calls/"+first, "", 200, succeeded)
	})
}

func TestDurableCallsInABackup(t *testing.T) {
	onBoth(t, toolrack.Options{}, func(t *testing.T, l *latch, a, _ *team) {
		done := a.check(rackToken, "POST /v1/tools/echo", `{"a":1}`, keyed("k"), 200, "result")
		unfinished := a.submit(rackToken, "hold", "")
		l.awaitRuns(t, 1)
		response, err := http.DefaultClient.Do(newRequest(t, a.url, "GET /v1/backup", nil))
		storetest.Must(t, err)
		defer response.Body.Close()
		archive, err := io.ReadAll(response.Body)
		storetest.Must(t, err)

		location := storetest.SQLite(t)
		storetest.Must(t, store.Restore(t.Context(), location, bytes.NewReader(archive)))
		restored := newTeam(t, toolrack.Options{DB: location, Tools: l.tools()})
		restored.check(rackToken, "POST /v1/tools/echo", `{"a":1}`, keyed("k"), 200, done)
		restored.await(rackToken, unfinished, `"state":"failed"`, "when the backup was made")
		restored.await(rackToken, restored.submit(rackToken, "echo", ""), succeeded)
	})
}
