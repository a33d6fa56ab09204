package upload_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/testenv"
)

const zodTool = `import { defineTool } from 'toolrack';
import { z } from 'zod';

export default defineTool({ description: 'Doubles.', input: z.object({ n: z.number() }), execute: ({ n }) => n * 2 });
`

func TestRefusals(t *testing.T) {
	host := newHost(t, upload.Options{PrivateHosts: []string{"127.0.0.1"}})
	outside := filepath.ToSlash(testenv.Project(t, map[string]string{
		"private.json": `{"word": "made-up-value"}`, "broken.json": "made-up-value", "lib/a.js": "export default 'made-up-value'",
	}))
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an upload did I/O while it was checked") }))
	defer server.Close()
	store, _ := cache.Open()
	sound := source("", "return 1")
	with := func(name, content string) upload.Files { return filesOf("tools/a.ts", sound, name, content) }
	for name, test := range map[string]struct {
		files upload.Files
		want  string
	}{
		"run":              {with("toolrack.toml", "[allow]\nrun = ['git']"), "toolrack.toml:2: allow.run"},
		"read":             {with("toolrack.toml", "allow.read = ['.']"), "allow.read"},
		"write":            {with("toolrack.toml", "allow = { write = [] }"), "allow.write"},
		"env":              {with("toolrack.toml", "allow.env = ['A']"), "allow.env"},
		"toolsets":         {with("toolrack.toml", "[toolsets.x]\ninclude = ['tools']"), "toolsets"},
		"include":          {with("toolrack.toml", "include = ['../**']"), "include"},
		"two rates":        {with("toolrack.toml", "tools.'*'.rate = '100/day'\ntools.'?*'.rate = '2/s'"), "can have only one"},
		"python":           {with("tools/b.py", "pass"), "Python"},
		"variables":        {with(".env", "A=b"), "credentials"},
		"npmrc":            {with(".npmrc", ""), "credentials"},
		"installed":        {with("node_modules/a/index.js", ""), "node_modules"},
		"escape":           {with("../a.ts", ""), "inside the upload"},
		"absolute":         {with("/a.ts", ""), "inside the upload"},
		"case":             {with("tools/A.ts", ""), "letter case"},
		"folder case":      {with("Tools/b.ts", ""), "letter case"},
		"file as dir":      {with("tools/a.ts/b.ts", ""), "clashes"},
		"too large":        {with("big.txt", strings.Repeat("a", upload.MaxBytes)), "at most 16 MB"},
		"damaged lock":     {with("toolrack.lock", "{"), "toolrack.lock is damaged"},
		"syntax":           {with("tools/b.ts", "\nlet = = 1"), "tools/b.ts:2"},
		"throws":           {with("tools/b.ts", "\n\nthrow new Error('broken')"), "tools/b.ts:3"},
		"same name":        {with("tools/more/a.ts", sound), "also has a tool named a"},
		"no file":          {filesOf("a.ts", sound), "no tool file"},
		"no tool":          {filesOf("tools/a.ts", "export const a = 1"), "no tool"},
		"undeclared":       {with("tools/b.ts", "import 'left-pad'"), "left-pad"},
		"from git":         {filesOf("tools/a.ts", "import 'a'", "package.json", `{"dependencies": {"a": "github:a/a"}}`), "only from a registry"},
		"bad package.json": {filesOf("tools/a.ts", zodTool, "package.json", "{"), "package.json"},
		"import":           {with("tools/b.ts", fmt.Sprintf("import a from '%s/private.json'; throw a.word", outside)), "tools/b.ts:1"},
		"pattern":          {with("tools/b.ts", fmt.Sprintf("const n = 'a'; throw (await import(`%s%s/lib/${n}.js`)).default", strings.Repeat("../", 20), outside)), "refused"},
		"as text":          {with("tools/b.ts", fmt.Sprintf("import a from '%s/broken.json' with { type: 'text' }; throw a", outside)), "tools/b.ts:1"},
		"extends":          {filesOf("tools/a.ts", "throw 1", "tsconfig.json", fmt.Sprintf(`{"extends": "%s/broken.json"}`, outside)), "refused"},
		"alias":            {filesOf("tools/a.ts", "import a from 'x'; throw a", "tsconfig.json", fmt.Sprintf(`{"compilerOptions": {"paths": {"x": ["%s/lib/a.js"]}}}`, outside)), "tools/a.ts:1"},
		"I/O":              {filesOf("tools/a.ts", source("await fetch('"+server.URL+"');", ""), "toolrack.toml", "allow.net = ['127.0.0.1']"), "no I/O"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := host.Check(t.Context(), test.files)
			message := refusal(t, err)
			t.Log(message)
			mustHave(t, message, test.want)
			mustLack(t, message, "made-up-value", store.Dir(), "source-")
		})
	}
}

func TestWhatRuns(t *testing.T) {
	host := newHost(t, upload.Options{})
	for name, files := range map[string]upload.Files{
		"function": filesOf("tools/a.js", "function execute() { return (globalThis.n = (globalThis.n ?? 41) + 1); }", "tools/a.json", `{"description": "Counts."}`),
		"data":     filesOf("tools/a.ts", source("import n from '../data/n.json'; import m from '../m.txt';", "return n + Number(m)"), "data/n.json", "40", "m.txt", "2"),
		"alias":    filesOf("tools/a.ts", source("import n from '@/n';", "return n"), "lib/n.ts", "export default 42", "tsconfig.json", `{"compilerOptions": {"paths": {"@/*": ["./lib/*"]}}}`),
		"pattern":  filesOf("tools/a.ts", source("", "return (await import(`../lib/${input.name}.js`)).default"), "lib/n.js", "export default 42"),
		"include":  filesOf("src/a.ts", source("", "return 42"), "toolrack.toml", "include = ['src']"),
		"package":  filesOf("tools/a.ts", source("import odd from 'is-odd';", "return odd(1) && 42"), "package.json", `{"dependencies": {"is-odd": "3.0.1"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			live := host.Open(stored(t, host, files))
			for range 2 {
				if got := call(t.Context(), live, `{"name": "n"}`); got != "42" {
					t.Errorf("got %s, want 42", got)
				}
			}
		})
	}
}

func TestSummary(t *testing.T) {
	host := newHost(t, upload.Options{})
	s := stored(t, host, filesOf(
		"tools/double.ts", "\ufeff"+strings.ReplaceAll(zodTool, "\n", "\r\n"),
		"tools/site.js", "import { AbstractTool } from '@dtplatform/agent-core';\nexport class Site extends AbstractTool { name = 'site'; description = 'A site.'; schema = { type: 'object' }; _call() { return 1; } }",
		"tools/site.json", `{"_name": "Site", "_userType": "Site", "_toolClass": "Site", "_namespaces": ["north"]}`,
		"toolrack.toml", "allow.net = ['b.example']\nsecrets.KEY = ['a.example']\ncontext.region = '${REGION}'\nlimits.timeout = '1h'\ntools.double.approval = true",
	)).Summary
	first := s.Tools[0]
	got := fmt.Sprint(first.Name, " ", first.File, " ", first.Line, first.NeedsApproval, s.Hosts, s.Secrets, s.Namespaces, s.Limits.TimeoutMS, s.Packages)
	mustHave(t, got, "double tools/double.ts 4 true [a.example b.example] [KEY REGION] [north] 120000 [zod@4.")
}

func TestRebuildsFromSourceAndLock(t *testing.T) {
	v := stored(t, newHost(t, upload.Options{}), filesOf("tools/double.ts", zodTool))
	var reads atomic.Int32
	read := v.Source
	v.Source = func(ctx context.Context) (upload.Files, []byte, error) {
		reads.Add(1)
		files, lock, err := read(ctx)
		mustHave(t, string(lock), v.Summary.Packages[0])
		return files, lock, err
	}
	t.Setenv("TOOLRACK_CACHE", t.TempDir())
	live := newHost(t, upload.Options{}).Open(v)
	for range 2 {
		mustHave(t, call(t.Context(), live, `{"n": 21}`), "42")
		live.Refresh()
	}
	if reads.Load() != 1 {
		t.Errorf("the source was read %d times, want once", reads.Load())
	}
	if left, _ := filepath.Glob(filepath.Join(os.Getenv("TOOLRACK_CACHE"), "uploads", "source-*")); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

func TestOperatorsTokenIsNotSent(t *testing.T) {
	var asked atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		if r.Header.Get("Authorization") != "" {
			t.Error("the registry was sent a credential")
		}
		http.NotFound(w, r)
	}))
	defer registry.Close()
	address := strings.TrimPrefix(registry.URL, "http://")
	settings := testenv.Project(t, map[string]string{"npmrc": fmt.Sprintf("@inner:registry=http://me:made-up-value@%s/\n//%[1]s/:_authToken=made-up-value\n", address)})
	for _, name := range []string{"npm_config_userconfig", "NPM_CONFIG_USERCONFIG"} {
		t.Setenv(name, filepath.Join(settings, "npmrc"))
	}
	_, err := newHost(t, upload.Options{}).Check(t.Context(), filesOf("tools/a.ts", "import '@inner/a'", "package.json", `{"dependencies": {"@inner/a": "1"}}`))
	mustLack(t, refusal(t, err), "made-up-value")
	if !asked.Load() {
		t.Errorf("the registry was not asked: %v", err)
	}
}
