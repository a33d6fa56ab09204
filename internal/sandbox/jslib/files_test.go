//go:build unix

package jslib_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// A granted is a project, with a folder beside it, whose one tool runs a test's code.
type granted struct {
	dir  string
	rack *toolrack.Rack
}

// openGranted makes the project. A file whose text starts with "-> " is a symbolic link, and with "=> " a hard one.
func openGranted(t *testing.T, settings string, files map[string]string) granted {
	t.Helper()
	steps, err := os.ReadFile("testdata/grants/steps.mjs")
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]string{"project/toolrack.toml": settings, "project/tools/steps.mjs": string(steps), "outside/diary.txt": "dear diary"}
	for name, text := range files {
		all[filepath.Join("project", name)] = text
	}
	top := testenv.Project(t, all)
	for name, text := range all {
		path := filepath.Join(top, name)
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			err = errors.Join(err, os.Remove(path), os.Symlink(target, path))
		} else if target, ok := strings.CutPrefix(text, "=> "); ok {
			err = errors.Join(err, os.Remove(path), os.Link(filepath.Join(top, "project", target), path))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	g := granted{dir: filepath.Join(top, "project")}
	if g.rack, err = toolrack.Open(t.Context(), toolrack.Options{Dir: g.dir}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.rack.Close() })
	return g
}

// run returns the result with its notices, or the error.
func (g granted) run(ctx context.Context, code string) string {
	input, _ := json.Marshal(map[string]string{"code": code})
	result, err := g.rack.Call(ctx, "run", input)
	if err != nil {
		return "error " + err.Error()
	}
	return strings.Join(append([]string{"ok " + result.Text()}, result.Notices...), "\nnotice ")
}

// expect runs each row's code in order. The rest of the row is what the outcome has, or after "!" lacks.
func (g granted) expect(t *testing.T, rows [][]string) {
	t.Helper()
	for _, row := range rows {
		outcome := g.run(t.Context(), row[0])
		for _, part := range row[1:] {
			if bare, negated := strings.CutPrefix(part, "!"); strings.Contains(outcome, bare) == negated {
				t.Errorf("%s\nexpected %q of: %.500s", row[0], part, outcome)
			}
		}
	}
}

const (
	denied    = "error denied"
	protected = "No grant covers it"
	done      = "ok done"
)

func TestFileGrants(t *testing.T) {
	g := openGranted(t, "[allow]\nread = ['data', 'one.txt']\nwrite = ['build/out', 'log.txt']", map[string]string{
		"data/a.txt": "open", "data-not/b.txt": "dear diary", "one.txt": "one", "two.txt": "two",
		"data/out": "-> ../../outside", "data/in": "-> ../one.txt",
	})
	if err := syscall.Mkfifo(filepath.Join(g.dir, "data", "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	g.expect(t, [][]string{
		{`return fs.readFileSync('data/in', 'utf8')`, "ok one"},
		{`fs.readFileSync('two.txt')`, denied, "toolrack allow read two.txt"},
		{`fs.readFileSync('data/../data-not/b.txt')`, denied, "toolrack allow read data-not"},
		{`fs.readFileSync('data/out/diary.txt')`, denied},
		{`fs.readFileSync('data/out/../data/a.txt')`, denied},
		{`fs.readdirSync('.')`, denied, "toolrack allow read ."},
		{`fs.writeFileSync('data/new.txt', '')`, denied, "toolrack allow write data"},
		{`fs.openSync('data/a.txt', fs.constants.O_TRUNC)`, denied},
		{`fs.renameSync('data/a.txt', 'log.txt')`, denied},
		{`fs.linkSync('data/a.txt', 'log.txt')`, denied},
		{`return fs.existsSync('two.txt')`, "ok false", "notice", "toolrack allow read two.txt"},
		{`return ['.', '..', '/'].map((p) => fs.lstatSync(fs.realpathSync(p)).isDirectory())`, "ok [true,true,true]", "!notice"},
		{`return fs.readdirSync('data', { recursive: true })`, "a.txt", "!diary"},
		{`return fs.globSync('{data,data-not}/**/*.txt')`, `ok ["data/a.txt"]`},
		{`fs.globSync('data-not/*')`, denied},
		{`fs.readFileSync('data/pipe')`, "ENOTSUP"},
		{`fs.symlinkSync('data', 'log.txt')`, denied},
		{`fs.mkdirSync('.', { recursive: true }); fs.appendFileSync('log.txt', 'x')`, done},
		{`fs.mkdirSync('build/out/deep', { recursive: true }); fs.cpSync('data/a.txt', 'build/out/a.txt')`, done},
		{`fs.mkdirSync('build/other')`, denied, "toolrack allow write build/other"},
		{`fs.symlinkSync('../../../outside', 'build/out/door')`, denied},
		{`fs.symlinkSync('../../data/a.txt', 'build/out/l'); return fs.readFileSync('build/out/l', 'utf8')`, "ok open"},
		{`fs.writeFileSync('build/out/l', '')`, denied},
		{`fs.symlinkSync('..', 'build/out/deep/up'); fs.renameSync('build/out/deep/up', 'build/out/up')`, denied},
		{`fs.rmSync('build/out', { recursive: true }); return fs.readFileSync('data/a.txt', 'utf8')`, "ok open"},
	})
}

func TestProtectedFiles(t *testing.T) {
	home := t.TempDir()
	files := map[string]string{
		".env": "-> vars/live", "vars/live": "KEY=made-up", ".env.local": "KEY=made-up", "app/.env": "KEY=made-up",
		"twin": "=> .env.local", "source-twin": "=> lib/util/index.js", "door": "-> .env.local", "linked": "-> real",
		"tsconfig.json":   `{"compilerOptions":{"baseUrl":"."}}`,
		"tools/other.ts":  "import '../lib/util'; import '../linked/x'; import 'node:os'; import 'src/y'; export const f = (n) => import(`../plugins/${n}.js`);",
		"tools/broken.ts": "import '../lib/missing';", "lib/util/index.js": "", "real/x.ts": "", "src/y.ts": "", "plugins/p.js": "",
		"extra/count.js": "function execute() {}", "scripts/job.sh": "",
	}
	t.Setenv("NPM_CONFIG_USERCONFIG", filepath.Join(home, "npm-settings"))
	g := openGranted(t, "include = ['tools/**', 'extra/*.js', 'later/ai/*.ts']\n[allow]\nwrite = ['.', '"+home+"']\nread = ['/proc']\nrun = ['sh scripts/job.sh']", files)
	var rows [][]string
	for _, path := range []string{".env", ".ENV.local", "app/.env", "vars/live", "twin", "door", ".toolrack/key", home + "/.npmrc", home + "/npm-settings", "/proc/self/status"} {
		rows = append(rows, []string{"fs.readFileSync('" + path + "')", denied, protected, "env in [allow]", "!toolrack allow"},
			[]string{"fs.copyFileSync('" + path + "', 'copy')", denied})
	}
	for path := range strings.FieldsSeq(`toolrack.toml TOOLRACK.toml toolrack.lock package.json a/tsconfig.json node_modules/x .git/config .mcp.json
		.cursor/mcp.json tools/steps.mjs tools/new.ts Tools/New.ts later/ai/new.ts extra/count.json lib/util/index.js lib/util/index.ts lib/util.ts
		lib/missing.ts real/x.ts real/x.tsx y.ts plugins/new.js source-twin scripts/job.sh .env.new`) {
		rows = append(rows, []string{"fs.writeFileSync('" + path + "', '')", denied, protected},
			[]string{"fs.writeFileSync('mine', ''); fs.renameSync('mine', '" + path + "')", denied, protected})
	}
	for _, code := range []string{
		`fs.rmSync('lib', { recursive: true })`, `fs.rmSync('.', { recursive: true })`, `fs.unlinkSync('linked')`, `fs.renameSync('app', 'moved')`,
		`fs.renameSync('.env.local', 'plain')`, `fs.cpSync('app', 'copied', { recursive: true })`, `fs.linkSync('toolrack.toml', 'plain')`,
		`fs.symlinkSync('.env.local', 'plain')`, `fs.chmodSync('toolrack.toml', 0o777)`, `fs.chmodSync('lib', 0)`, `fs.truncateSync('toolrack.toml')`,
		`fs.fchmodSync(fs.openSync('toolrack.toml'), 0o777)`, `fs.symlinkSync('toolrack.toml', 'l'); fs.writeFileSync('l', '')`,
		`fs.mkdirSync('stage/ai', { recursive: true }); fs.writeFileSync('stage/ai/t.ts', ''); fs.renameSync('stage', 'later')`,
		`fs.symlinkSync('stage', 'later')`,
	} {
		rows = append(rows, []string{code, denied, protected})
	}
	g.expect(t, append(rows,
		[]string{`for (const f of ['lib/notes.md', 'lib/free.ts', 'real/x.json', 'extra/data.json']) fs.writeFileSync(f, '')`, done},
		[]string{`fs.renameSync('stage', 'kept'); fs.rmSync('kept', { recursive: true }); fs.unlinkSync('l')`, done},
		[]string{`return fs.readdirSync('.').map((name) => fs.lstatSync(name)).length > 0`, "ok true", "!notice"},
		[]string{`return fs.existsSync('.env')`, "ok false", protected},
	))
}

func TestSourcesAreProtectedWhileLoading(t *testing.T) {
	files := map[string]string{"lib/own.js": "// kept", "lib/theirs.js": "// kept"}
	all := maps.Clone(files)
	all["tools/early.js"] = `import fs from 'fs'; import '../lib/own.js';
		for (const name of ['own', 'theirs', 'free']) try { fs.writeFileSync('lib/' + name + '.js', '// written') } catch {}`
	all["tools/b/late.js"] = "import '../../lib/theirs.js';"
	g := openGranted(t, "[allow]\nwrite = ['.']\n[toolsets.b]\ninclude = ['tools/b/**']", all)
	files["lib/free.js"] = "// written"
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(g.dir, name)); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestSecretsInFiles(t *testing.T) {
	g := openGranted(t, "[allow]\nwrite = ['data']\n[secrets]\nKEY = ['api.example.com']\nUSER_NAME = ['api.example.com']", map[string]string{
		".env": "KEY=made-up-value\nUSER_NAME=admin", "data/conf": "key=made-up-value;", "data/short": "user=admin;",
		"data/late": strings.Repeat("x", 200_000) + "made-up-value", "data/base64": "bWFkZS11cC12YWx1ZQ==", "data/binary": "\xffmade-up-value",
	})
	g.expect(t, [][]string{
		{`return fs.readFileSync('data/conf', 'utf8') === 'key=' + process.env.KEY + ';'`, "ok true"},
		{`return fs.createReadStream('data/conf', { start: 6, highWaterMark: 1 }).toArray()`, denied, "holds the secret KEY"},
		{`fs.readSync(fs.openSync('data/late'), Buffer.alloc(10))`, denied, "holds the secret KEY"},
		{`fs.readFileSync('data/base64')`, denied, "holds the secret KEY"},
		{`fs.readFileSync('data/binary')`, denied, "holds the secret KEY"},
		{`const fd = fs.openSync('data/copy', 'w'); for (const byte of fs.readFileSync('data/conf')) fs.writeSync(fd, Buffer.of(byte))`, denied},
		{`fs.writeFileSync('data/copy', Bun.gzipSync(fs.readFileSync('data/conf')))`, denied, "binary data"},
		{`fs.copyFileSync('data/binary', 'data/copy'); return fs.statSync('data/copy').size`, "ok 14"},
		{`return fs.readFileSync('data/short').reverse().toString()`, "ok ;nimda=resu"},
		{`return fs.createReadStream('data/short').toArray().then(([all]) => all.reverse().toString())`, "ok ;nimda=resu"},
		{`fs.writeFileSync('data/conf', fs.readFileSync('data/conf'))`, denied, "reveal = true"},
	})
}

func TestFileLimits(t *testing.T) {
	g := openGranted(t, "[limits]\ncpu = '2m'\n[allow]\nwrite = ['data']", map[string]string{"data/a": "a"})
	g.expect(t, [][]string{
		{`return Promise.all(Array.from({ length: 12000 }, () => fs.promises.readFile('data/a'))).then((all) => all.length)`, "ok 12000"},
		{`fs.writeFileSync('data/huge', ''); fs.truncateSync('data/huge', 2 ** 30); fs.readFileSync('data/huge')`, "Read it as a stream"},
		{`for (;;) fs.openSync('data/a')`, "which is the limit"},
		{`fs.closeSync(fs.openSync('data/a'))`, done},
	})
}

func TestBunFiles(t *testing.T) {
	g := openGranted(t, "[allow]\nwrite = ['data']", map[string]string{"data/a.json": "\ufeff[1]", "data/.b.json": ""})
	g.expect(t, [][]string{
		{`return Bun.file('data/a.json').json()`, "ok [1]"},
		{`return Bun.write('data/x/y.txt', new Response('0123456')).then(() => Bun.file('data/x/y.txt').slice(2, -2).text())`, "ok 234"},
		{`return Bun.write('data/copy', Bun.file('data/x/y.txt')).then(() => new Response(Bun.file('data/copy').stream()).text())`, "ok 0123456"},
		{`return [...new Bun.Glob('**/*.json').scanSync('data')]`, `ok ["a.json"]`},
		{`return Bun.write('elsewhere/z.txt', '')`, denied, "toolrack allow write elsewhere"},
	})
}
