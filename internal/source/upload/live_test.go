package upload_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestNothingOfTheServerShows(t *testing.T) {
	t.Setenv("REGION", "made-up-value")
	t.Setenv("LANG", "made-up-value")
	private := filepath.ToSlash(testenv.Project(t, map[string]string{"a.txt": "made-up-value"}))
	host := newHost(t, upload.Options{})
	store, _ := cache.Open()
	working, _ := os.Getwd()
	const imports = "import fs from 'node:fs'; import os from 'node:os'; import { execSync } from 'node:child_process';"
	for body, want := range map[string]string{
		"return [process.cwd(), import.meta.url, __dirname, os.homedir()]": `["/toolset","file:///toolset/tools/a.ts","/toolset/tools","/toolset"]`,
		"return [process.env.REGION ?? null, ctx.context]":                 `[null,{"region":""}]`,
		"throw new Error('broken')":                                        "tools/a.ts:3",
		"return fs.readFileSync('" + private + "/a.txt', 'utf8')":          "denied",
		"return fs.readdirSync('.')":                                       "denied",
		"fs.writeFileSync('" + private + "/b.txt', '')":                    "denied",
		"return String(execSync('echo $LANG'))":                            "denied",
	} {
		files := filesOf("tools/a.ts", source(imports, body), "toolrack.toml", "context.region = '${REGION}'")
		got := call(t.Context(), host.Open(stored(t, host, files)), "{}")
		mustHave(t, got, want)
		mustLack(t, got, "made-up-value", store.Dir(), working, "source-", "toolrack allow")
	}
}

func TestHostsAndSecrets(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "reached, with the key: ", r.Header.Get("Key") == "made-up-value")
	}))
	defer server.Close()
	address := strings.TrimPrefix(server.URL, "http://")
	send := "return (await fetch('" + server.URL + "', { headers: { key: ctx.context.key ?? process.env.KEY } })).text()"
	const look = "return process.env.KEY.startsWith('made-up')"
	asks := fmt.Sprintf("secrets.KEY = [%q]", address)
	local := []string{address}
	for name, test := range map[string]struct {
		body, settings       string
		allowed, storedHosts []string
		want                 string
	}{
		"private":            {send, asks, nil, nil, "operator has not allowed"},
		"another port":       {send, asks, []string{"127.0.0.1:1"}, nil, "operator has not allowed"},
		"allowed":            {send, asks, local, local, "with the key: true"},
		"allowed by range":   {send, asks, []string{"127.0.0.0/8"}, nil, "with the key: true"},
		"not asked for":      {send, "", local, nil, "upload again"},
		"stored for another": {send, asks, local, []string{"127.0.0.1:1"}, "may not send the secret KEY"},
		"in the context":     {send, "allow.net = ['127.0.0.1']\ncontext.key = '${KEY}'", local, local, "with the key: true"},
		"placeholder":        {look, asks, nil, nil, "false"},
		"revealed":           {look, "secrets.KEY.reveal = true", nil, nil, "true"},
		"not to be revealed": {look, "secrets.KEY.reveal = true", nil, local, "denied"},
		"redacted":           {"return process.env", "secrets.KEY.reveal = true", nil, nil, "KEY"},
	} {
		t.Run(name, func(t *testing.T) {
			host := newHost(t, upload.Options{PrivateHosts: test.allowed})
			v := stored(t, host, filesOf("tools/a.ts", source("", test.body), "toolrack.toml", test.settings))
			v.Secrets = func(context.Context) (map[string]upload.Secret, error) {
				return map[string]upload.Secret{"KEY": {Value: "made-up-value", Hosts: test.storedHosts}, "OTHER": {Value: "other"}}, nil
			}
			got := call(t.Context(), host.Open(v), "{}")
			mustHave(t, got, test.want)
			mustLack(t, got, "made-up-value", "OTHER")
		})
	}
}

func TestOperatorCapsLimits(t *testing.T) {
	files := filesOf("tools/a.ts", source("", "for (;;);"), "toolrack.toml", "limits.cpu = '1h'\ntools.a.limits.cpu = '2h'")
	v := stored(t, newHost(t, upload.Options{}), files)
	strict := newHost(t, upload.Options{Limits: config.Limits{CPU: 300 * time.Millisecond}})
	mustHave(t, call(t.Context(), strict.Open(v), "{}"), "timeout", "300ms", "--upload-")
}

// counter counts the calls of its worker. Given a URL, it first waits for the answer.
func counter(t *testing.T, host *upload.Host) upload.Version {
	return stored(t, host, filesOf(
		"tools/a.ts", source("let calls = 0;", "if (input.url) await fetch(input.url); return ++calls"), "toolrack.toml", "allow.net = ['127.0.0.1']",
	))
}

func mustCount(t *testing.T, live *upload.Live, want string, namespaces ...string) {
	t.Helper()
	if got := call(t.Context(), live, "{}", namespaces...); got != want {
		t.Fatalf("with the namespaces %v: got %s, want %s", namespaces, got, want)
	}
}

// hold starts a call, and keeps it in flight until finish is called.
func hold(t *testing.T, live *upload.Live) (finish func() string) {
	t.Helper()
	arrived, release, outcome := make(chan struct{}), make(chan struct{}), make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	go func() { outcome <- call(t.Context(), live, fmt.Sprintf(`{"url": %q}`, server.URL)) }()
	select {
	case <-arrived:
	case got := <-outcome:
		t.Fatal(got)
	}
	return func() string {
		close(release)
		return <-outcome
	}
}

func TestNamespacesAndEviction(t *testing.T) {
	host := newHost(t, upload.Options{Workers: workers.NewBudget(workers.Limits{Max: 2})})
	live := host.Open(counter(t, host))
	mustCount(t, live, "1", "north", "east")
	mustCount(t, live, "1", "south")
	mustCount(t, live, "2", "east", "north")
	mustCount(t, live, "1")
	mustCount(t, live, "3", "north", "east")
	mustCount(t, live, "1", "south")
}

func TestBusyWorkers(t *testing.T) {
	budget := workers.NewBudget(workers.Limits{Max: 2, Quota: func(string) int { return 1 }})
	host := newHost(t, upload.Options{Workers: budget, PrivateHosts: []string{"127.0.0.1"}})
	v := counter(t, host)
	open := func(tenant string) *upload.Live {
		v.Tenant = tenant
		return host.Open(v)
	}
	finishA := hold(t, open("a"))
	mustHave(t, call(t.Context(), open("a"), "{}"), "unavailable", "has not started", "of the tenant")
	finishB := hold(t, open("b"))
	mustHave(t, call(t.Context(), open("c"), "{}"), "unavailable", "has not started", "server's workers")
	mustHave(t, finishA()+finishB(), "11")
	mustCount(t, open("a"), "1")
	mustCount(t, open("c"), "1")
}

func TestRefreshAndDrainSpareCallsInFlight(t *testing.T) {
	budget := workers.NewBudget(workers.Limits{})
	host := newHost(t, upload.Options{Workers: budget, PrivateHosts: []string{"127.0.0.1"}})
	live := host.Open(counter(t, host))
	mustCount(t, live, "1")
	first := hold(t, live)
	live.Refresh()
	mustCount(t, live, "1")
	mustCount(t, live, "2")
	second := hold(t, live)
	live.Drain()
	mustHave(t, first()+second(), "23")
	mustCount(t, live, "1")
	mustCount(t, live, "1")
	budget.Close()
	mustHave(t, call(t.Context(), live, "{}"), "unavailable")
}

func TestIdleWorkerStops(t *testing.T) {
	budget := workers.NewBudget(workers.Limits{Idle: 20 * time.Millisecond})
	host := newHost(t, upload.Options{Workers: budget})
	live := host.Open(counter(t, host))
	mustCount(t, live, "1")
	for tick, deadline := time.Tick(5*time.Millisecond), time.After(time.Minute); budget.Used() > 0; {
		select {
		case <-tick:
		case <-deadline:
			t.Fatal("the worker has not stopped")
		}
	}
	mustCount(t, live, "1")
}
