package tools

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// counting has two tools that count the calls of their worker. One first waits for the file gate/open.
func counting(t *testing.T, settings string) string {
	return testenv.Project(t, files{"gate/keep": "", "toolrack.toml": "allow.read = ['gate']\n" + settings, "tools/t.ts": `import fs from 'node:fs';` + preamble + `
		let n = 0;
		export const count = make(() => ++n);
		export const slow = make(async () => { console.log('waiting'); while (!fs.existsSync('gate/open')) await sleep(5); return ++n; });`})
}

func (f *fixture) within(namespaces ...string) context.Context {
	return tool.WithCaller(f.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "u", Namespaces: namespaces})
}

func (f *fixture) expectCount(want string, namespaces ...string) {
	f.Helper()
	if got := f.outcome(f.within(namespaces...), "count", ""); got != want {
		f.Errorf("in the namespaces %v: got %s, want %s", namespaces, got, want)
	}
}

func TestNamespacesShareNoModuleState(t *testing.T) {
	f := openWith(t, toolrack.Options{Dir: counting(t, ""), Token: "operator"})
	f.expectCount("1")
	f.expectCount("1", "north", "east")
	f.expectCount("1", "north")
	f.expectCount("2", "east", "north")

	request := httptest.NewRequest(http.MethodPut, "http://localhost/v1/tenants/default/quotas", strings.NewReader(`{"workers": 1}`))
	request.Header = http.Header{"Authorization": {"Bearer operator"}, "Content-Type": {"application/json"}}
	answer := httptest.NewRecorder()
	if f.Handler().ServeHTTP(answer, request); answer.Code != 200 {
		t.Fatal(answer.Body)
	}
	slow := f.start(f.within("south"), "slow")
	f.eventuallyLogs("waiting")
	f.contains(f.outcome(f.within("north"), "count", ""), "unavailable", "workers of the tenant are busy")
	f.expectCount("2")
	f.write("gate/open", "")
	f.contains(slow(), "1")
	f.expectCount("1", "north")
}

func TestOnlyTheFirstWorkerOutlastsIdleness(t *testing.T) {
	f := openWith(t, toolrack.Options{Dir: counting(t, ""), Uploads: toolrack.Uploads{Idle: time.Millisecond}})
	f.expectCount("1")
	f.expectCount("1", "north")
	f.eventually("the worker has stopped", func() bool { return f.outcome(f.within("north"), "count", "") == "1" })
	f.expectCount("2")
}

func TestANamespaceGetsMoreWorkersAsItsCallsOverlap(t *testing.T) {
	f := openWith(t, toolrack.Options{Dir: counting(t, "limits.workers = 2")})
	f.expectCount("1", "north")
	slow := f.start(f.within("north"), "slow")
	f.eventuallyLogs("waiting")
	f.expectCount("1", "north")
	f.write("gate/open", "")
	f.contains(slow(), "2")
}
