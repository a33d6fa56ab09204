package tools

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

func oneTool(execute string) string { return preamble + "\nexport default make(" + execute + ");\n" }

func TestBrokenFileIsReportedAndTheRestServed(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"syntax":            {files{"tools/bad.ts": "\nconst a = = 1;"}, []string{"tools/bad.ts:2:11: Unexpected"}},
		"syntax in helper":  {files{"tools/bad.ts": "import '../lib/h';", "lib/h.ts": "\n\n)"}, []string{"lib/h.ts:3", "leaves out tools/bad.ts"}},
		"missing file":      {files{"tools/bad.ts": "import './gone';"}, []string{"tools/bad.ts:1", "./gone"}},
		"unknown package":   {files{"tools/bad.ts": "import 'lodahs';"}, []string{"tools/bad.ts:1", "toolrack add lodahs"}},
		"unknown require":   {files{"tools/bad.js": "require('lodahs');"}, []string{"tools/bad.js:1", "toolrack add lodahs"}},
		"pattern":           {files{"tools/bad.js": "\nexport const r = /(?<a>.)(?<a>.)/;"}, []string{"tools/bad.js:2"}},
		"throw":             {files{"tools/bad.ts": "type A = 1;\n\nthrow new Error('no settings');"}, []string{"tools/bad.ts:3", "no settings"}},
		"throw in helper":   {files{"tools/bad.ts": "import '../é dir/h';", "é dir/h.ts": "\nnull.x;"}, []string{"é dir/h.ts:2", "leaves out tools/bad.ts"}},
		"loop":              {files{"tools/bad.ts": "for (;;);"}, []string{"tools/bad.ts", "ran JavaScript for more than"}},
		"endless await":     {files{"tools/bad.ts": "await new Promise(() => {}); export {};"}, []string{"tools/bad.ts", "never happens"}},
		"long await":        {files{"tools/bad.ts": "await new Promise((r) => setTimeout(r, 1e9)); export {};"}, []string{"tools/bad.ts", "did not finish"}},
		"hoard":             {files{"tools/bad.ts": "export const a = new Uint8Array(2e9).fill(1);"}, []string{"tools/bad.ts", "memory"}},
		"exit":              {files{"tools/bad.ts": "process.exit(1);"}, []string{"tools/bad.ts", "process.exit(1)"}},
		"withheld variable": {files{".env": "KEY=1", "tools/bad.ts": "if (!process.env.KEY) throw new Error('unset');"}, []string{"unset", "toolrack allow env KEY"}},
		"secret file":       {files{".env.json": `"hush"`, "tools/bad.ts": "import '../.env.json';"}, []string{"tools/bad.ts:1", "may hold secrets"}},
		"bad schema":        {files{"tools/bad.ts": preamble + "\nexport const b = defineTool({ input: { type: 'objet' }, execute() {} });"}, []string{"tools/bad.ts:2", "input schema of b"}},
		"bad descriptor":    {files{"tools/bad.js": "function execute() {}", "tools/bad.json": "{\n,}"}, []string{"tools/bad.json:2"}},
		"bad function":      {files{"tools/bad.js": "const x = require('./gone');\nfunction execute() {}"}, []string{"tools/bad.js:1"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["toolrack.toml"] = "[limits]\nmemory = \"48MB\"\ncpu = \"500ms\"\ntimeout = \"2s\""
			c.files["tools/a.ts"], c.files["tools/z.ts"] = oneTool(`() => 'a'`), oneTool(`() => 'z'`)
			first := open(t, c.files)
			// The second opening meets whatever the first one cached.
			for _, f := range []*fixture{first, openWith(t, toolrack.Options{Dir: first.dir})} {
				f.expectNames("a z")
				f.expect("a", "", "a")
				f.expect("z", "", "z")
				f.contains(f.problems(), c.want...)
			}
		})
	}
}

func TestImportFromOutsideIsRefused(t *testing.T) {
	outside := testenv.Project(t, files{"data.json": `"next door"`})
	dir := testenv.Project(t, files{
		"tools/absolute.ts": `import '` + filepath.ToSlash(outside) + `/data.json';`,
		"tools/linked.ts":   `import '../link/data.json';`,
	})
	if err := os.Symlink(outside, filepath.Join(dir, "link")); err != nil {
		t.Skip("no links here:", err)
	}
	f := openWith(t, toolrack.Options{Dir: dir})
	f.contains(f.problems(), "tools/absolute.ts:1", "tools/linked.ts:1", "outside the project")
}

func TestModuleSystems(t *testing.T) {
	f := open(t, files{
		"tsconfig.json":                 `{ "extends": "./base.json" }`,
		"base.json":                     `{ "compilerOptions": { "paths": { "~/*": ["./src/*"] }, "experimentalDecorators": true } }`,
		"package.json":                  `{ "imports": { "#word": "./src/word.ts" } }`,
		"src/word.ts":                   `export const word: string = 'aliased';`,
		"src/note.txt":                  `plain`,
		"node_modules/own/package.json": `{ "name": "own", "main": "main.js" }`,
		"node_modules/own/main.js":      `try { require('absent'); } catch (e) { exports.why = e.code; }`,
		"tools/alias.ts":                `import { word } from '~/word'; import { word as again } from '#word';` + oneTool(`() => word + ' ' + again`),
		"tools/installed.ts":            `import { why } from 'own';` + oneTool(`() => why`),
		"tools/text.ts":                 `import note from '../src/note.txt' with { type: 'text' };` + oneTool(`() => note`),
		"tools/late.mts":                `const value = await Promise.resolve('awaited');` + oneTool(`() => value`),
		"tools/common.cjs":              "#!/usr/bin/env node\nmodule.exports = require('toolrack').defineTool({ execute: () => __filename.slice(__dirname.length + 1) });",
		"tools/meta.ts":                 `const __dirname = 'own';` + oneTool(`() => __dirname + ' ' + import.meta.url.split('/').slice(-2)`),
		"tools/lazy.ts":                 oneTool(`async () => (await import('../src/word')).word + typeof (await import('node:' + 'path')).join`),
		"tools/using.ts":                oneTool(`() => { let closed = false; { using r = { [Symbol.dispose]() { closed = true; } }; } return closed; }`),
		"tools/optional.js":             `let why; try { require('absent'); } catch (e) { why = e.code; }` + oneTool(`() => why`),
		"tools/named.ts":                `class Failure extends Error { static of() { return new Failure(); } }` + oneTool(`() => Failure.of().constructor.name`),
	})
	for name, want := range map[string]string{
		"alias": "aliased aliased", "installed": "MODULE_NOT_FOUND", "text": "plain", "late": "awaited", "common": "common.cjs",
		"meta": "own tools,meta.ts", "lazy": "aliasedfunction", "using": "true", "optional": "MODULE_NOT_FOUND", "named": "Failure",
	} {
		f.expect(name, "", want)
	}
}

func TestWorkspacePackagesAreImportable(t *testing.T) {
	root := testenv.Project(t, files{
		"package.json":                      `{ "workspaces": ["packages/*"] }`,
		"node_modules/hoisted/index.js":     `module.exports = 'hoisted';`,
		"node_modules/hoisted/package.json": `{}`,
		"packages/shared/index.ts":          `export default 'shared';`,
		"packages/app/tools/both.ts":        `import a from 'hoisted'; import b from '../../shared';` + oneTool(`() => a + ' ' + b`),
	})
	openWith(t, toolrack.Options{Dir: filepath.Join(root, "packages/app")}).expect("both", "", "hoisted shared")
}

func TestStacksNameTheAuthorsLines(t *testing.T) {
	f := open(t, files{
		"lib/deep.ts":     "interface Unused {\n  a: 1;\n}\nexport async function deep(): Promise<void> {\n  await null;\n  throw new Error('deep down');\n}",
		"tools/thrown.ts": "import { deep } from '../lib/deep';" + oneTool(`deep`),
		"tools/logged.ts": oneTool("() => {\n  console.log(new Error('x').stack);\n  return new Error('y').stack;\n}"),
		"tools/stored.js": "function execute() {\n\n  null.x;\n}",
	})
	for _, f := range []*fixture{f, openWith(t, toolrack.Options{Dir: f.dir})} {
		f.expectParts("thrown", "", "deep down", "lib/deep.ts:6")
		f.expectParts("logged", "", "tools/logged.ts:4")
		f.contains(f.log.String(), "tools/logged.ts:3")
		f.expectParts("stored", "", "tools/stored.js:3")
	}
}

func TestListingRunsNoJavaScriptUnlessItMust(t *testing.T) {
	for name, c := range map[string]struct {
		description string
		between     func(*fixture)
		runsAgain   bool
	}{
		"nothing changed":    {description: `'fixed'`},
		"a variable changed": {`process.env.WORD`, func(f *fixture) { f.write(".env", "WORD=two") }, true},
		"it read the clock":  {description: `'today is ' + new Date().toISOString()`, runsAgain: true},
		"it did I/O":         {description: `await fetch('http://127.0.0.1:1').catch(() => 'denied')`, runsAgain: true},
	} {
		t.Run(name, func(t *testing.T) {
			first := open(t, files{
				".env": "WORD=one", "toolrack.toml": "[allow]\nenv = [\"WORD\"]",
				"tools/t.ts": preamble + `console.log('loading'); export default defineTool({ description: ` + c.description + `, execute() {} });`,
			})
			if c.between != nil {
				c.between(first)
			}
			second := openWith(t, toolrack.Options{Dir: first.dir})
			second.expectNames("t")
			if ran := strings.Contains(second.log.String(), "loading"); ran != c.runsAgain {
				t.Errorf("ran again: %v", ran)
			}
		})
	}
}

func TestStaleCacheIsNotUsed(t *testing.T) {
	for name, change := range map[string]files{
		"same size":        {"lib/word/index.ts": `export default 'new';`},
		"a file shadows":   {"lib/word.ts": `export default 'new';`},
		"an alias changes": {"base.json": `{ "compilerOptions": { "paths": { "word": ["./other.ts"] } } }`},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, files{
				"tsconfig.json": `{ "extends": "./base" }`, "base.json": `{ "compilerOptions": { "paths": { "word": ["./lib/word"] } } }`,
				"lib/word/index.ts": `export default 'old';`, "other.ts": `export default 'new';`,
				"tools/t.ts": `import word from 'word';` + oneTool(`() => word`),
			})
			f.expect("t", "", "old")
			for file, content := range change {
				f.write(file, content)
			}
			openWith(t, toolrack.Options{Dir: f.dir}).expect("t", "", "new")
		})
	}
}

func TestDamagedCacheIsRebuilt(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("TOOLRACK_CACHE", cache)
	dir := testenv.Project(t, files{"tools/t.ts": oneTool("() => {\nthrow new Error('here'); }")})
	check := func() { openWith(t, toolrack.Options{Dir: dir}).expectParts("t", "", "here", "tools/t.ts:3") }
	// Several at once share the empty cache.
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(check)
	}
	racers.Wait()
	entries, _ := filepath.Glob(filepath.Join(cache, "compiled", "*"))
	if len(entries) < 4 {
		t.Fatalf("the cache has only %v", entries)
	}
	for _, entry := range entries {
		content, err := os.ReadFile(entry)
		if err != nil {
			t.Fatal(err)
		}
		content[len(content)/2] ^= 0x40
		if err := os.WriteFile(entry, content, 0o600); err != nil {
			t.Fatal(err)
		}
		check()
	}
}
