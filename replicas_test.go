//go:build unix

package toolrack_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func carefulProject(t *testing.T) string {
	return testenv.Project(t, map[string]string{
		"toolrack.toml":    "[tools.careful]\napproval = true\n[tools.scarce]\nrate = '4/hour'",
		"tools/careful.js": "function execute() { return 'done'; }",
		"tools/scarce.js":  "function execute() {}",
		"tools/big.js":     "function execute() { return 'x'.repeat(100000) + 'the end'; }",
	})
}

func TestApprovalOutlastsARestart(t *testing.T) {
	options := toolrack.Options{Dir: carefulProject(t), DB: storetest.SQLite(t)}
	m := newTeam(t, options)
	approval := []string{"Toolrack-Approval", member(t, m.expect(rackToken, "POST /v1/tools/careful", "", 428), "approval")}
	for _, status := range []int{200, 428} {
		storetest.Must(t, m.rack.Close())
		m = newTeam(t, options)
		m.check(rackToken, "POST /v1/tools/careful", "", approval, status, "")
	}
}

func TestApprovalHoldsInAnotherCopyOfTheFolder(t *testing.T) {
	db := storetest.SQLite(t)
	one, other := newTeam(t, toolrack.Options{Dir: carefulProject(t), DB: db}), newTeam(t, toolrack.Options{Dir: carefulProject(t), DB: db})
	approval := member(t, one.expect(rackToken, "POST /v1/tools/careful", "", 428), "approval")
	other.check(rackToken, "POST /v1/tools/careful", "", []string{"Toolrack-Approval", approval}, 200, "done")
}

// spread makes calls all at once and across the replicas, and counts the answers by status.
func spread(replicas []*team, calls int, token, name string, headers ...string) map[int]int {
	var mu sync.Mutex
	var calling sync.WaitGroup
	statuses := map[int]int{}
	for i := range calls {
		calling.Go(func() {
			status, _ := replicas[i%len(replicas)].send(token, "POST /v1/tools/"+name, "", headers...)
			mu.Lock()
			defer mu.Unlock()
			statuses[status]++
		})
	}
	calling.Wait()
	return statuses
}

func TestReplicas(t *testing.T) {
	t.Parallel()
	postgres, l := testenv.Postgres(t), newLatch()
	options := toolrack.Options{Dir: carefulProject(t), DB: postgres.URL, Tools: l.tools()}
	all := make([]*team, 3)
	var starting sync.WaitGroup
	for i := range all {
		starting.Go(func() { all[i] = newTeam(t, options) })
	}
	if starting.Wait(); t.Failed() {
		return
	}
	a, b, c := all[0], all[1], all[2]
	const call = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":%q}}`
	session := []string{"Mcp-Session-Id", "mine.asks", "Mcp-Protocol-Version", "2025-11-25"}

	t.Run("the queue's tables are made once", func(t *testing.T) {
		if got := spread(all, 9, rackToken, "echo", async()...); got[202] != 9 {
			t.Errorf("got %v", got)
		}
	})
	t.Run("an approval works once", func(t *testing.T) {
		approval := member(t, a.expect(rackToken, "POST /v1/tools/careful", "", 428), "approval")
		if got := spread(all[1:], 8, rackToken, "careful", "Toolrack-Approval", approval); got[200] != 1 || got[428] != 7 {
			t.Errorf("got %v", got)
		}
	})
	t.Run("a tool's rate", func(t *testing.T) {
		a.expect(rackToken, "POST /v1/tools/scarce", "", 200)
		if got := spread(all, 12, rackToken, "scarce"); got[200] != 3 || got[429] != 9 {
			t.Errorf("got %v", got)
		}
		b.expect(rackToken, "POST /v1/tools/scarce", "", 429, "Try again in 1")
	})
	t.Run("a tenant's rate", func(t *testing.T) {
		alpha, _ := a.token("slow", "alpha", tool.RoleCaller)
		a.expect(rackToken, "PUT /v1/tenants/slow/quotas", `{"callsPerSecond":5}`, 200)
		began := time.Now()
		got := spread(all, 45, alpha, "echo")
		if most := 5 + int(5*time.Since(began).Seconds()); got[200] < 5 || got[200] > most || got[200]+got[429] != 45 {
			t.Errorf("got %v, and at most %d may pass", got, most)
		}
	})
	t.Run("a cut result", func(t *testing.T) {
		_, address, _ := strings.Cut(a.expect(rackToken, "POST /mcp", fmt.Sprintf(call, "big"), 200), "toolrack://results/")
		other, _ := a.token("default", "other", tool.RoleManager)
		b.expect(other, "GET /v1/results/"+address[:26], "", 404)
		b.expect(rackToken, "GET /v1/results/"+address[:26], "", 200, "xthe end")
		read := `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"toolrack://results/` + address[:26] + `?offset=99999"}}`
		c.expect(rackToken, "POST /mcp", read, 200, `"xthe end"`)
	})
	t.Run("an old client's answer", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		other, _ := a.token("default", "other", tool.RoleManager)
		response, err := http.DefaultClient.Do(newRequest(t, a.url, "POST /mcp", strings.NewReader(fmt.Sprintf(call, "careful")), session...).WithContext(ctx))
		storetest.Must(t, err)
		defer response.Body.Close()
		stream, line := bufio.NewReader(response.Body), ""
		for !strings.Contains(line, "elicitation/create") {
			line, err = stream.ReadString('\n')
			storetest.Must(t, err)
		}
		reply := fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"result":{"action":"%%s"}}`, member(t, strings.TrimPrefix(line, "data: "), "id"))
		c.check(other, "POST /mcp", fmt.Sprintf(reply, "decline"), session, 202, "")
		b.check(rackToken, "POST /mcp", fmt.Sprintf(reply, "accept"), session, 202, "")
		if rest, err := io.ReadAll(stream); !strings.Contains(string(rest), `"text":"done"`) {
			t.Errorf("the call ended with %s, %v", rest, err)
		}
	})
	t.Run("an old client's cancellation", func(t *testing.T) {
		go exchange(newRequest(t, a.url, "POST /mcp", strings.NewReader(fmt.Sprintf(call, "hold")), session...))
		l.awaitRuns(t, 1)
		b.check(rackToken, "POST /mcp", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`, session, 202, "")
		storetest.Eventually(t, "the tool stops", func() bool { return l.stopped.Load() == 1 })
	})
	t.Run("changes and a running call, across a restart of the database", func(t *testing.T) {
		alpha, id := a.token("acme", "alpha", tool.RoleManager)
		everywhere := func(status int, has string) {
			for _, m := range all {
				storetest.Eventually(t, fmt.Sprint("every replica answers ", status, has), func() bool {
					got, text := m.send(alpha, "POST /v1/tools/which", "")
					return got == status && strings.Contains(text, has)
				})
			}
		}
		publish := func(m *team, word string) {
			m.expect(alpha, "POST /v1/toolsets/w/versions", `{"files":{"tools/which.js":"function execute() { return '`+word+`'; }"}}`, 201)
			everywhere(200, word)
		}
		publish(a, "first")
		publish(b, "second")
		running := a.submit(rackToken, "hold", "")
		l.awaitRuns(t, 2)

		postgres.Restart()
		storetest.Eventually(t, "the rollback is taken", func() bool {
			status, _ := c.send(alpha, "POST /v1/toolsets/w/rollback", "{}")
			return status == 200
		})
		everywhere(200, "first")
		close(l.open)
		b.await(rackToken, running, succeeded)
		b.await(rackToken, c.submit(rackToken, "echo", ""), succeeded)
		c.expect(rackToken, "DELETE /v1/tokens/"+id, "", 204)
		everywhere(401, "")
	})
}
