package toolrack_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// engineTools count their calls. Only V8 has WebAssembly, which they name in a way that the choice does not see.
const engineTools = `import { defineTool } from 'toolrack';
let calls = 0;
const define = (execute) => defineTool({ description: 'A test.', execute });
export const where = define(() => (globalThis['Web'.concat('Assembly')] ? 'v8 ' : 'embedded ') + ++calls);
export const spin = define(() => { for (;;); });
export const hoard = define(() => { for (const all = []; ; ) all.push(new Uint8Array(8 << 20).fill(1)); });
export const work = define(() => { for (const end = Date.now() + 200; Date.now() < end; ); });
`

const usesWebAssembly = "function execute() { return WebAssembly.validate(new Uint8Array(1)); }"

// autoProject is one whose engine is left to toolrack, with Deno in the cache.
func autoProject(t *testing.T, files map[string]string) toolrack.Options {
	testenv.Long(t)
	t.Setenv("TOOLRACK_ENGINE", "")
	dir := testenv.Project(t, files)
	compiler, err := project.Compiler(dir, nil)
	if err == nil {
		_, err = compiler.Deno(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return toolrack.Options{Dir: dir}
}

func wantAnswer(t *testing.T, rack *toolrack.Rack, name, want string) {
	t.Helper()
	if result, err := rack.Call(t.Context(), name, nil); result.Text() != want && !strings.Contains(fmt.Sprint(err), want) {
		t.Fatalf("%s gave %q, %v; want %q", name, result.Text(), err, want)
	}
}

func TestEngineFollowsTheCode(t *testing.T) {
	large := "export const used = () => '" + strings.Repeat("x", 100<<10) + "'; export const small = () => 1;"
	for name, c := range map[string]struct{ source, want string }{
		"plain":           {"// WebAssembly.compile is only mentioned.\nfunction execute() {}", "embedded it is small"},
		"framework":       {"import { z } from 'zod'; export const schema = z.string();", "embedded it is small"},
		"little used":     {"export { small } from 'large';", "embedded it is small"},
		"large package":   {"export { used } from 'large';", "v8 it uses 100 KB of code from packages, such as large"},
		"in a function":   {"import { used } from 'large';\nfunction execute() { return used(); }", "v8 it uses 100 KB"},
		"WebAssembly":     {usesWebAssembly, "v8 it uses WebAssembly"},
		"vm contexts":     {"import { runInNewContext } from 'vm'; export const two = runInNewContext('2');", "v8 it uses contexts"},
		"vm without them": {"import vm from 'vm'; export const two = vm.runInThisContext('2');", "embedded it is small"},
	} {
		t.Run(name, func(t *testing.T) {
			choice := openRack(t, autoProject(t, map[string]string{
				"tools/a.js": c.source, "tools/broken.ts": "const = 1;",
				"node_modules/large/package.json": `{"type": "module"}`, "node_modules/large/index.js": large,
			})).Engines()[0]
			if got := fmt.Sprint(choice.Engine, " ", choice.Reason); !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestEngineIsV8AfterALimit(t *testing.T) {
	for name, failures := range map[string][2]string{"spin": {"more than 1s", "more than 1s"}, "hoard": {"256 MB", "512 MB"}} {
		t.Run(name, func(t *testing.T) {
			options := autoProject(t, map[string]string{"tools/t.js": engineTools, "toolrack.toml": "[tools.spin]\nlimits = { cpu = '1s' }"})
			rack := openRack(t, options)
			other := tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, Namespaces: []string{"other"}})
			for i, want := range []string{"embedded 1", "embedded 2"} {
				if result, err := rack.Call(other, "where", nil); result.Text() != want {
					t.Fatalf("another caller's worker gave %q, %v; want %q", result.Text(), err, want)
				}
				wantAnswer(t, rack, name, failures[i])
				wantAnswer(t, rack, "where", "v8 1")
			}
			again := openRack(t, options)
			wantAnswer(t, again, "where", "v8 1")
			if choice := again.Engines()[0]; choice.Engine != "v8" || !strings.Contains(choice.Reason, "limit on the embedded engine") {
				t.Errorf("after a restart, got %+v", choice)
			}
		})
	}
}

func TestEngineIsV8TheNextTimeWhenBusy(t *testing.T) {
	options := autoProject(t, map[string]string{"tools/t.js": engineTools})
	rack := openRack(t, options)
	for calls := 0; rack.Engines()[0].Engine != "v8"; calls++ {
		if _, err := rack.Call(t.Context(), "work", nil); err != nil || calls > 500 {
			t.Fatalf("after %d calls: %v", calls, err)
		}
	}
	wantAnswer(t, rack, "where", "embedded 1")
	wantAnswer(t, openRack(t, options), "where", "v8 1")
}

// stallRegistry gives a test an empty cache, and a registry that reports a request for Deno and holds it until refuse is called.
func stallRegistry(t *testing.T) (asked <-chan struct{}, refuse func()) {
	held, refuse := context.WithCancel(t.Context())
	requests := make(chan struct{}, 16)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "@deno") {
			requests <- struct{}{}
			<-held.Done()
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(registry.Close)
	for name, value := range map[string]string{
		"TOOLRACK_CACHE": t.TempDir(), "TOOLRACK_ENGINE": "", "TOOLRACK_DENO": "", "npm_config_registry": registry.URL, "NPM_CONFIG_REGISTRY": registry.URL,
	} {
		t.Setenv(name, value)
	}
	return requests, refuse
}

func TestEngineIsFetchedInTheBackgroundAfterALimit(t *testing.T) {
	asked, _ := stallRegistry(t)
	rack := openRack(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{"tools/t.js": engineTools})})
	wantAnswer(t, rack, "where", "embedded 1")
	if len(asked) > 0 {
		t.Error("a small toolset asked for Deno")
	}
	wantAnswer(t, rack, "hoard", "256 MB")
	<-asked
	wantAnswer(t, rack, "where", "embedded 1")
}

func TestEngineWithoutDeno(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "deno")
	if err := os.WriteFile(broken, []byte("not a program"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TOOLRACK_ENGINE", "")
	for _, deno := range []string{broken, broken + "-missing"} {
		t.Setenv("TOOLRACK_DENO", deno)
		rack := openRack(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{
			"tools/t.js": engineTools, "tools/wasm.js": usesWebAssembly, "a/a.js": usesWebAssembly, "b/b.js": usesWebAssembly,
			"toolrack.toml": "[toolsets]\na = { include = ['a/*'], engine = 'v8' }\nb = { include = ['b/*'], engine = 'v8' }",
		})})
		wantAnswer(t, rack, "where", "embedded 1")
		problems := rack.Problems()
		if len(problems) != 2 || !problems[0].Warning || problems[1].Warning || strings.Count(fmt.Sprint(problems), "V8 cannot be had") != 2 {
			t.Errorf("with %s, want one warning and one error, got %v", deno, problems)
		}
	}
}

func TestEngineDownloadHoldsUpNoOtherToolset(t *testing.T) {
	asked, refuse := stallRegistry(t)
	dir := testenv.Project(t, map[string]string{
		"tools/light.js": "function execute() { return 'first'; }", "heavy/wasm.js": usesWebAssembly, "toolrack.toml": "[toolsets.heavy]\ninclude = ['heavy/*']",
	})
	rack := openRack(t, toolrack.Options{Dir: dir, Watch: true})
	<-asked
	wantAnswer(t, rack, "light", "first")
	if err := os.WriteFile(filepath.Join(dir, "tools/light.js"), []byte("function execute() { return 'second'; }"), 0o644); err != nil {
		t.Fatal(err)
	}
	for answer := ""; answer != "second"; {
		result, err := rack.Call(t.Context(), "light", nil)
		if answer = result.Text(); err != nil {
			t.Fatal(err)
		}
	}
	// The call waits for its toolset, which falls back once the registry refuses.
	refuse()
	wantAnswer(t, rack, "wasm", "WebAssembly")
}
