package tools

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// An upstream answers with a status that a test can change. With none it does not answer.
type upstream struct {
	*httptest.Server
	status, requests atomic.Int32
}

func newUpstream(t *testing.T, status int32) *upstream {
	u := &upstream{}
	u.status.Store(status)
	u.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := int(u.status.Load())
		if u.requests.Add(1); status == 0 {
			<-r.Context().Done()
			return
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(u.Close)
	return u
}

func (u *upstream) grant() string { return fmt.Sprintf("allow.net = [%q]\n", u.Listener.Addr()) }

// neededToLoad is code that throws unless the upstream is well.
func (u *upstream) neededToLoad() string {
	return fmt.Sprintf("if (!(await fetch(%q)).ok) throw new Error('it is down');", u.URL)
}

func (f *fixture) expectReadiness(want int) {
	f.Helper()
	answer := httptest.NewRecorder()
	if f.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost/readyz", nil)); answer.Code != want {
		f.Errorf("/readyz gives %d, want %d\nproblems: %s", answer.Code, want, f.problems())
	}
}

func TestALoadThatFailedAfterIOIsTriedAgain(t *testing.T) {
	t.Parallel()
	up := newUpstream(t, 500)
	f := watch(t, files{
		"toolrack.toml":  up.grant(),
		"tools/count.ts": "let n = 0;" + oneTool(`() => ++n`),
		"tools/late.ts":  up.neededToLoad() + oneTool(`() => 'here'`),
	})
	f.expect("count", "", "1")
	f.eventually("a second attempt has ended", func() bool { return up.requests.Load() >= 3 })
	f.expect("count", "", "2")
	f.expectReadiness(200)
	up.status.Store(200)
	f.eventuallyGives("late", "here")
	if problems := f.problems(); problems != "" {
		t.Error(problems)
	}
}

func TestTheLastGoodBuildStandsInForOneThatTimesOut(t *testing.T) {
	t.Parallel()
	up := newUpstream(t, 0)
	settings := up.grant() + "limits.timeout = '1s'\n"
	saying := func(word string) string { return oneTool(`(_, ctx) => '` + word + `' + (ctx.context.mark ?? '')`) }
	f := watch(t, files{"toolrack.toml": settings, "tools/t.ts": saying("old"), "tools/gone.ts": saying("")})
	f.write("next.txt", up.neededToLoad()+saying("new"))
	if err := os.Rename(filepath.Join(f.dir, "next.txt"), filepath.Join(f.dir, "tools/t.ts")); err != nil {
		t.Fatal(err)
	}
	f.eventuallyLogs("last good build")
	f.expect("t", "", "old")
	f.expectReadiness(200)

	// The old code keeps neither the old settings nor a tool that has been deleted.
	if err := os.Remove(filepath.Join(f.dir, "tools/gone.ts")); err != nil {
		t.Fatal(err)
	}
	f.write("toolrack.toml", settings+"context.mark = '!'")
	f.eventuallyGives("t", "old!")
	f.expectNames("t")
	up.status.Store(200)
	f.eventuallyGives("t", "new!")
}

func TestABuildThatCannotReachTheRegistry(t *testing.T) {
	t.Parallel()
	registry := newUpstream(t, 503)
	needy := "import '@down/words';" + oneTool(`() => 'new'`)
	project := files{
		".npmrc":        "@down:registry=" + registry.URL,
		"package.json":  `{"dependencies": {"@down/words": "1"}}`,
		"toolrack.toml": "toolsets.other.include = ['tools/other.ts']",
		"tools/t.ts":    needy, "tools/other.ts": oneTool(`() => 'other'`),
	}
	f := watch(t, project)
	f.expectNames("other")
	f.expectReadiness(503)
	f.write("tools/t.ts", oneTool(`() => 'old'`))
	f.eventuallyGives("t", "old")
	f.expectReadiness(200)

	f.write("next.txt", needy)
	if err := os.Rename(filepath.Join(f.dir, "next.txt"), filepath.Join(f.dir, "tools/t.ts")); err != nil {
		t.Fatal(err)
	}
	f.eventuallyLogs("last good build")
	f.expect("t", "", "old")
	registry.status.Store(404)
	f.eventually("the build is tried again", func() bool { return strings.Contains(f.problems(), "404") })
}

func TestAProjectWithErrorsAndNoToolIsNotReady(t *testing.T) {
	open(t, files{"README.md": ""}).expectReadiness(200)
	open(t, files{"tools/t.ts": "const = 1;"}).expectReadiness(503)
	open(t, files{"tools/t.ts": "const = 1;", "tools/sound.ts": oneTool(`() => 1`)}).expectReadiness(200)
}
