package tools

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

// expectAsInNode compares the lines that the default export of main.mjs gives as a tool and in Node.
func expectAsInNode(t *testing.T, content files) *fixture {
	t.Helper()
	node := testenv.Node(t)
	content["tools/main.ts"] = `import main from '../main.mjs';` + oneTool(`async () => (await main()).join('\n')`)
	f := open(t, content)
	command := exec.CommandContext(t.Context(), node, "--input-type=module", "-e", `import main from './main.mjs'; console.log((await main()).join('\n'))`)
	command.Dir = f.dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("node: %v\n%s", err, output)
	}
	want, got := strings.Split(strings.TrimSpace(string(output)), "\n"), strings.Split(f.outcome(t.Context(), "main", ""), "\n")
	if len(got) != len(want) {
		t.Fatalf("got %q, and Node %q\nproblems: %s", got, want, f.problems())
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("got  %s\nNode %s", got[i], want[i])
		}
	}
	return f
}

const modeOf = `(function () { return this === undefined ? 'strict' : 'sloppy'; })()`

func TestCommonJSRunsInTheModeThatNodeGivesIt(t *testing.T) {
	cases := map[string]string{
		"undeclared":       `total = 1; for (index in [1]); module.exports = [globalThis.total, index];`,
		"this":             `module.exports = [(function () { return this === globalThis; })(), (function () { return typeof this; }).call(1)];`,
		"read-only":        `var o = Object.freeze({ a: 1 }); o.a = 2; o.b = 3; NaN = 1; 'text'.x = 1; module.exports = [o, delete o.a];`,
		"callee":           `module.exports = (function (n) { return n ? n * arguments.callee(n - 1) : 1; })(4);`,
		"aliases":          `module.exports = (function (a, b, b) { arguments[0] = 9; return [a, b]; })(1, 2, 3);`,
		"with":             "var shared = 1, r = [];\r\nwith ({ shared: 2 }) r.push('é', shared); for (var i of [1, 2]) with (Math) { if (i < 2) continue; with ({}) r.push(max(i, 0)); }\nif (!r) with (r) push(0); else\nwith (r)\npush(shared); module.exports = r;",
		"delete":           `leak = 1; var kept = 1; module.exports = [delete leak, typeof leak, delete (kept), 1 - delete kept, delete /* delete */ kept, 'with (x) delete y'];`,
		"undefined":        `module.exports = [delete undefined, delete NaN, typeof undefined];`,
		"with-names":       `with ({ undefined: 1, __dirname: 2 }) module.exports = [undefined, __dirname];`,
		"own-place":        `var __dirname, __filename = __filename || 'lost'; module.exports = [typeof __dirname, require('path').basename(__filename), eval('typeof __dirname')];`,
		"lookalikes":       `module.exports = ['~-~+~-~+~-~', '__reserved_key_1'];`,
		"coverage":         `module.exports = process.env.OLD_COVERAGE ? require('./lib-cov/old') : [require('./data')]; [function () { require('../absent'); }].forEach(function (load) { try { load(); } catch (error) { module.exports.push(error.code); } });`,
		"promise":          `module.exports = Promise.resolve(4);`,
		"octal":            `module.exports = ['\033[0m\101', 0755, 089];`,
		"words":            `var public = 1, static = 2, interface = 3, yield = 4, let = 5; function package(eval) { var { length: arguments } = 'a', { public } = { public: 2 }; return eval + arguments + public; } module.exports = [public, static, interface, yield, let, package(6), package.name];`,
		"blocks":           `if (true) { function inner() { return 1; } } if (true) function bare() { return 2; } label: function named() { return 3; } module.exports = [inner(), bare(), named()];`,
		"eval":             `eval('var made = 1'); module.exports = made;`,
		"async":            `var r = module.exports = []; (async function () { await 0; later = 1; r.push(later, this === globalThis); })();`,
		"requires":         `module.exports = [require('./peer.cjs').mode, require('./modern.mjs').mode(), require('path').sep, require('./data.json'), ` + modeOf + `];`,
		"early-return":     `module.exports = ` + modeOf + `; return; // no line break follows`,
		"template":         "module.exports = [`\n  }\n});\nvar require_none = __commonJS({\n`, " + modeOf + "];",
		"shebang":          "#!/usr/bin/env node\nmodule.exports = [typeof __dirname, " + modeOf + "];",
		"directive":        "/* A licence. */\n'use strict'\nmodule.exports = [typeof __dirname, " + modeOf + "];",
		"second-directive": `'use other'; "use strict"; module.exports = ` + modeOf,
		"inner-directive":  `module.exports = [(function () { 'use strict'; return ` + modeOf + `; })(), new (class { m = ` + modeOf + ` })().m];`,
	}
	content := files{
		"node_modules/old/peer.cjs":     `exports.mode = ` + modeOf,
		"node_modules/old/modern.mjs":   `export function mode({ a } = {}) { return ` + modeOf + `; }`,
		"node_modules/old/data.json":    `[1]`,
		"node_modules/old/polyfill.js":  `function helper() { return ` + modeOf + `; } polyfilled = helper();`,
		"node_modules/old/detected.js":  `globalThis.detected = ` + modeOf + `; export {};`,
		"node_modules/new/package.json": "\uFEFF{ \"type\": \"module\" }",
		"node_modules/new/index.js":     `globalThis.typed = ` + modeOf,
		"tsconfig.json":                 `{ "compilerOptions": { "strict": true } }`,
		"own é.cjs":                     "own = 010; var package = 1;\nwith (Math) module.exports = [own, package, PI, " + modeOf + "];",
		"tools/typed.cts":               `module.exports = require('toolrack').defineTool({ execute: () => ` + modeOf + ` });`,
		"tools/thrown.cjs":              "module.exports = require('toolrack').defineTool({ execute() {\n\n  require('../throws.cjs')(); } });",
		"throws.cjs":                    "module.exports = function () {\n  with ({})\n    throw new Error('old'); };",
	}
	imports, results := "", ""
	for name, code := range cases {
		content["node_modules/old/"+name+".js"] = code
		results += fmt.Sprintf("'%s ' + JSON.stringify(await (await import('old/%[1]s.js')).default),\n", name)
	}
	for _, file := range []string{"old/polyfill.js", "old/detected.js", "new/index.js"} {
		imports += "import '" + file + "';"
	}
	content["main.mjs"] = imports + `import own from './own é.cjs'; export const shared = 0;
		export default async () => [` + results + `own, polyfilled, detected, typed, shared, ` + modeOf + `];`
	f := expectAsInNode(t, content)
	f.expect("typed", "", "strict")
	f.expectParts("thrown", "", "old", "throws.cjs:3", "tools/thrown.cjs:3")
}

// A package that was bundled already has the names of esbuild's helpers, and an eval keeps them from being changed.
func TestPackageThatHasTheBundlersNames(t *testing.T) {
	expectAsInNode(t, files{
		"bundled.cjs": `var __commonJS = 1, __esm = 2, __toESM = 3, __reExport = 4, __create = 5; module.exports = eval('__commonJS + __esm');`,
		"old.cjs":     `with (Math) module.exports = Promise.resolve(PI + ` + modeOf + `);`,
		"slow.mjs":    `await new Promise(setImmediate);`,
		"a.mjs":       `import './slow.mjs'; import './bundled.cjs'; export * from 'node:path'; import './b.mjs'; export const a = 1;`,
		"b.mjs":       `import './slow.mjs'; import './a.mjs'; export const b = 2;`,
		"main.mjs": `import bundled from './bundled.cjs'; import { a, sep } from './a.mjs';
			export default async () => [bundled, a, sep, await (await import('./old.cjs')).default];`,
	})
}

func TestModulesThatAwaitRunInNodesOrder(t *testing.T) {
	const graphs, size = 60, 6
	random := rand.New(rand.NewPCG(1, 2))
	content := files{"awaits.mjs": "await 0;"}
	runs := ""
	for graph := range graphs {
		for module := range size {
			code := ""
			for range random.IntN(4) {
				code += fmt.Sprintf("import './%d.mjs';\n", random.IntN(size))
			}
			if random.IntN(4) == 0 {
				content[fmt.Sprintf("g%d/%d.cjs", graph, module)] = fmt.Sprintf("exports.a = log.push('c%d');", module)
				code += fmt.Sprintf("import { a } from './%d.cjs'; a;\n", module)
			}
			code += fmt.Sprintf("log.push('%d');\n", module)
			if random.IntN(3) == 0 {
				code += fmt.Sprintf("await new Promise((go) => gates.push(go)); log.push('%d done');\n", module)
			}
			if random.IntN(25) == 0 {
				code += fmt.Sprintf("import '../awaits.mjs'; if (log) throw new Error('%d');", module)
			}
			content[fmt.Sprintf("g%d/%d.mjs", graph, module)] = code + "export {};"
		}
		runs += fmt.Sprintf("await run(%d, () => import('./g%[1]d/0.mjs'), () => import('./g%[1]d/1.mjs')),\n", graph)
	}
	// The modules go on one at a time, the latest first, so that no order depends on a clock.
	content["main.mjs"] = `import './awaits.mjs';
		async function run(graph, ...loads) {
			globalThis.log = [graph + ':']; globalThis.gates = [];
			for (const load of loads) {
				let outcome;
				load().then(() => { outcome = 'loaded'; }, (error) => { outcome = 'threw ' + error.message; });
				do { gates.pop()?.(); await new Promise(setImmediate); } while (!outcome || gates.length);
				log.push(outcome);
			}
			return log.join(' ');
		}
		export default async () => [` + runs + `];`
	expectAsInNode(t, content)
}

func TestToolsInACircleOfImportsThatAwait(t *testing.T) {
	f := open(t, files{
		"lib/settings.ts": `import './late'; await init_unit(); export var unit; async function init_unit() { unit = globalThis.late; }`,
		"lib/late.ts":     `globalThis.late = await Promise.resolve('kg'); export {};`,
		"lib/all.ts":      `export * from '../tools/a'; export * from 'node:path';`,
		"tools/a.ts":      `import { unit } from '../lib/settings'; import { b } from './b'; export function a() { return 'a' + unit; }` + oneTool(`() => b()`),
		"tools/b.ts":      `import { unit } from '../lib/settings'; import { a, sep } from '../lib/all'; export const b = () => 'b' + unit;` + oneTool(`() => a() + sep`),
	})
	f.expect("a", "", "bkg")
	f.expect("b", "", "akg/")
}

func TestEveryFormOfImportingZod(t *testing.T) {
	const use = `z.object({ a: z.string().min(2), b: z.coerce.number() }).safeParse({ a: 'x' }).error.issues.map((i) => i.message).join()`
	for _, version := range []string{"3.23.8", "3.25.76", "4.0.17", "^4.6.0"} {
		t.Run(version, func(t *testing.T) {
			content := files{"package.json": `{ "dependencies": { "zod": "` + version + `" } }`}
			forms := map[string]string{
				"named":    `import { z } from 'zod';`,
				"plain":    `import z from "zod"` + "\n",
				"several":  "import {\n  ZodError,\n  z,\n  type ZodType,\n} from 'zod'; ZodError.name;",
				"renamed":  `import { z as y } from 'zod'; const z = { object: y.object, string: y.string, coerce: y.coerce };`,
				"escaping": `import { z as y } from 'zod'; const z = y;`,
			}
			for name, form := range forms {
				content["tools/"+name+"/t.ts"] = form + preamble + "export const " + name + " = make(() => " + use + ");"
			}
			content["tools/text/t.ts"] = "const text = `\nimport { z } from 'zod';`;" + preamble + "export const asText = make(() => text);"
			content["tools/same/_z.ts"] = `import { z } from 'zod'; z.string(); export { z };`
			content["tools/same/t.ts"] = `import { z } from 'zod'; import { z as passed } from './_z'; import * as all from 'zod';` + preamble +
				`export const same = make(() => z === all.z && passed === z && !('z' in z));`
			f := open(t, content)
			want := "String must contain at least 2 character(s),Expected number, received nan"
			if !strings.HasPrefix(version, "3") {
				want = "Too small: expected string to have >=2 characters,Invalid input: expected number, received NaN"
			}
			for name := range forms {
				f.expect(name, "", want)
			}
			f.expect("asText", "", "\nimport { z } from 'zod';")
			f.expect("same", "", "true")
		})
	}
}
