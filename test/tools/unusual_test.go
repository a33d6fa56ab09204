package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestToolWithNoSchemaIsServed(t *testing.T) {
	f := open(t, files{"tools/t.ts": `import { tool } from 'ai';
		export const bare = tool({ description: 'Takes nothing.', execute: async () => 'ran' });
		export const client = { execute() {} };
		export const about = { description: 'No tool.' };`})
	f.expectNames("bare")
	f.expect("bare", "", "ran")
}

func TestWrappedToolsAreNamedByTheirWrappers(t *testing.T) {
	const make = `const make = () => ({ description: 'Runs.', inputSchema: { type: 'object' }, execute: () => 'ran' });`
	f := open(t, files{
		"tools/weather.js": make + `export default { displayName: 'The Weather', tool: make() };`,
		"tools/more.js": make + `export const tides = { displayName: 'Tides', tool: make() };
			export const tools = { definition: make(), tool: make() };
			export const byKey = { moon: { tool: make() }, 7: make() };
			export const listed = [{ displayName: 'Sun Rise', tool: make() }, { tool: make() }];`,
	})
	f.expectNames("Sun_Rise byKey_7 definition listed_1 moon tides tool weather")
	f.expect("moon", "", "ran")
}

func TestAMissingExportNamesThePackageAndNotTheCache(t *testing.T) {
	f := open(t, files{"tools/t.ts": `import { nothingOfTheKind } from 'zod'; export default nothingOfTheKind;`})
	f.contains(f.problems(), `No matching export in "node_modules/zod/`)
}

func TestFunctionMayUseTheWordExports(t *testing.T) {
	f := open(t, files{
		"tools/field.ts":    `function execute(input: any) { return input.exports.length; }`,
		"tools/variable.js": `function execute() { const exports = [7]; return exports[0]; }`,
		"tools/text.js":     "function execute() { return /it's/.test('') ? '' : 'module.exports' + `\nexport {}`.length; }",
		"tools/common.js":   `function execute() {} module.exports = { execute };`,
		"tools/named.js":    `function execute() {} exports.run = execute;`,
		"tools/module.js":   `function execute() {} export { execute };`,
	})
	f.expectNames("field text variable")
	f.expect("field", `{"exports":["tea"]}`, "1")
	f.expect("variable", "", "7")
	f.expect("text", "", "module.exports10")
}

func TestCreateRequire(t *testing.T) {
	const own = "import { createRequire } from 'node:module';\nconst require = createRequire(import.meta.url);\n"
	f := open(t, files{
		"toolrack.toml":               "[allow]\nread = ['data']",
		"node_modules/old/index.js":   `module.exports = 'old';`,
		"node_modules/new/index.mjs":  own + `export default require('./table.json').word;`,
		"node_modules/new/table.json": `{ "word": "new" }`,
		"lib/near.cjs":                `exports.word = 'near';`,
		"data/en.json":                `"hello"`,
		"tools/literal.ts":            own + `import fresh from 'new/index.mjs';` + oneTool(`() => [require('old'), fresh, require("../lib/near.cjs").word, require('node:path').posix.sep].join()`),
		"tools/computed.ts":           own + oneTool(`({ lang }) => require('../data/' + lang + '.json')`),
	})
	f.expect("literal", "", "old,new,near,/")
	f.expect("computed", `{"lang":"en"}`, "hello")
}

func TestFilesInUTF16(t *testing.T) {
	content := files{
		"toolrack.toml":     "# é\r\n[context]\r\nplace = 'Zürich'\r\n",
		"tools/module.ts":   oneTool(`(_, { context }) => 'à ' + context.place`),
		"tools/stored.js":   `function execute({ word }) { return word; }`,
		"tools/stored.json": `{ "inputSchema": { "type": "object", "properties": { "word": { "default": "été" } } } }`,
	}
	for name, text := range content {
		var err error
		if content[name], err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text); err != nil {
			t.Fatal(err)
		}
	}
	f := open(t, content)
	f.expect("module", "", "à Zürich")
	f.expect("stored", "", "été")
	if _, err := config.AddGrant(f.dir, "", "env", "REGION"); err != nil {
		t.Fatal(err)
	}
	openWith(t, toolrack.Options{Dir: f.dir}).expect("module", "", "à Zürich")
}

func TestWorkspacePackageNeedsNoLink(t *testing.T) {
	root := testenv.Project(t, files{
		"package.json":                 `{ "workspaces": ["./packages/*"] }`,
		"packages/shared/package.json": `{ "name": "ms", "exports": "./own.ts" }`,
		"packages/shared/own.ts":       `export default 'own' as string;`,
		"packages/app/package.json":    `{ "dependencies": { "ms": "*" } }`,
		"packages/app/tools/t.ts":      `import ms from 'ms';` + oneTool(`() => ms`),
	})
	f := openWith(t, toolrack.Options{Dir: filepath.Join(root, "packages/app")})
	f.expect("t", "", "own")
}

func TestErrorsShowTheirCausesAndOnlyTheAuthorsFrames(t *testing.T) {
	f := open(t, files{
		"tools/several.ts": preamble + `const error = new AggregateError([new Error('east is down'), new Error('west is down')]);
			export default make(() => { throw error; });`,
	})
	got := f.outcome(t.Context(), "several", "")
	f.contains(got, "east is down; west is down", "tools/several.ts:1")
	if strings.Contains(got, "<toolrack>") {
		t.Errorf("the stack has a frame of the bundle's own: %s", got)
	}
}

func TestWritesThatNoCallAwaitsFinishBeforeTheEnd(t *testing.T) {
	f := open(t, files{
		"toolrack.toml": "[allow]\nwrite = ['out']",
		"out/keep":      "",
		"tools/t.ts": `import fs from 'node:fs';` + oneTool(`() => {
			const stream = fs.createWriteStream('out/stream');
			stream.write('abc');
			stream.end('def');
			(async () => { for (const letter of 'abcdef') await fs.promises.appendFile('out/steps', letter); })();
			return 'left';
		}`),
	})
	f.expect("t", "", "left")
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"stream", "steps"} {
		if got, err := os.ReadFile(filepath.Join(f.dir, "out", name)); string(got) != "abcdef" {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}

func TestIndexFileMayPassOnAnotherToolsetsTool(t *testing.T) {
	f := open(t, files{
		".env":                    "REGION=north",
		"toolrack.toml":           "[toolsets.billing]\ninclude = ['tools/billing/**']\nallow = { env = ['REGION'] }",
		"tools/index.ts":          `export { charge } from './billing/charge';`,
		"tools/refund.ts":         oneTool(`() => 'ours'`),
		"tools/billing/refund.ts": oneTool(`() => 'theirs'`),
		"tools/billing/charge.ts": preamble + `export const charge = make(() => process.env.REGION);`,
	})
	f.expectNames("charge")
	f.expect("charge", "", "north")
	f.contains(f.problems(), `different tools are named "refund"`)
}
