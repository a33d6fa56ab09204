package tools

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

const onV8 = "engine = \"v8\"\n"

func TestALimitOnV8BlamesItsCallAndRunsNoneTwice(t *testing.T) {
	for name, c := range map[string]struct{ cpu, fault, code string }{
		"loop":                    {"400ms", `for (;;);`, "timeout"},
		"loop in zlib's callback": {"400ms", `await new Promise(() => zlib.gzip('x', () => { for (;;); }));`, "timeout"},
		"heap":                    {"1m", `for (const kept = []; ; ) kept.push({ n: kept.length });`, "memory_limit"},
		"array buffers":           {"1m", `for (const kept = []; ; ) kept.push(new Uint8Array(1 << 20).fill(1));`, "memory_limit"},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, files{"toolrack.toml": onV8 + strings.Replace(tightLimits, "400ms", c.cpu, 1), "tools/t.js": preamble + `
				import zlib from 'node:zlib';
				let runs = 0;
				export const begun = make(() => new Promise(() => { runs = 10; console.log('has begun'); }));
				export const bad = make(async () => { console.log('at fault'); ` + c.fault + ` });
				export const count = make(() => ++runs);`})
			begun := f.start(t.Context(), "begun")
			f.eventuallyLogs("has begun")
			bad := f.start(t.Context(), "bad")
			f.eventuallyLogs("at fault")
			// While zlib works, the worker is still free to begin another call.
			if strings.Contains(c.fault, "zlib") {
				f.contains(bad(), c.code+": bad")
				f.expect("count", "", "1")
			} else {
				f.expect("count", "", "1")
				f.contains(bad(), c.code+": bad")
			}
			f.contains(begun(), "unavailable", "may have started")
			if log := f.log.String(); strings.Count(log, "has begun") != 1 || strings.Count(log, "at fault") != 1 {
				t.Errorf("a call ran twice:\n%s", log)
			}
		})
	}
}

func TestReachingPastTheLibraryOnV8IsAnOrdinaryError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the server was asked for %s", r.URL)
	}))
	t.Cleanup(server.Close)
	file := filepath.ToSlash(filepath.Join(testenv.Project(t, files{"note.json": `"private words"`}), "note.json"))
	f := open(t, files{"toolrack.toml": onV8, "tools/t.js": preamble + fmt.Sprintf(`
		const file = %q, url = %q, json = { with: { type: 'json' } };
		const load = new Function('name', 'options', 'return import(name, options)');
		let calls = 0;
		const ways = {
			name: () => Deno.readTextFile(file),
			global: () => globalThis.Deno.readTextFile(file),
			evaluated: () => new Function('file', 'return Deno.readTextFile(file)')(file),
			file: () => import(file, json),
			address: () => import(url),
			evaluatedFile: () => load('file://' + file, json),
			evaluatedAddress: () => load(url),
			throughData: () => load('data:text/javascript,export { default } from "file://' + file + '" with { type: "json" }'),
			ownModule: async () => (await load('node:fs')).readFileSync(file, 'utf8'),
		};
		export const reach = make(({ way }) => { calls++; return ways[way](); });
		export const count = make(() => calls);`, file, server.URL+"/module.js")})
	ways := strings.Fields("name global evaluated file address evaluatedFile evaluatedAddress throughData ownModule")
	for _, way := range ways {
		got := f.outcome(t.Context(), "reach", fmt.Sprintf(`{"way":%q}`, way))
		if !strings.HasPrefix(got, "tool_error") && !strings.HasPrefix(got, "denied") || strings.Contains(got, "private words") {
			t.Errorf("%s gave %q", way, got)
		}
	}
	f.expect("count", "", fmt.Sprint(len(ways)))
}

func TestAScriptLargeEnoughForACodeCacheRunsAsAnyOther(t *testing.T) {
	file := filepath.ToSlash(filepath.Join(testenv.Project(t, files{"note.json": `"private words"`}), "note.json"))
	f := open(t, files{"toolrack.toml": onV8, "tools/text.md": strings.Repeat("x", 2<<20), "tools/t.js": preamble + fmt.Sprintf(`
		import text from './text.md';
		export const size = make(() => text.length);
		export const stack = make(() => new Error().stack);
		export const builtin = make(async () => (await eval('import("node:path")')).posix.sep);
		export const reach = make(() => eval('import("file://%s", { with: { type: "json" } })'));`, file)})
	f.expect("size", "", fmt.Sprint(2<<20))
	f.contains(f.outcome(t.Context(), "stack", ""), "tools/t.js:")
	f.expect("builtin", "", "/")
	f.contains(f.outcome(t.Context(), "reach", ""), "tool_error", "read access")
}

func TestAFileMayAwaitWhatV8DoesInTheBackground(t *testing.T) {
	f := open(t, files{"toolrack.toml": onV8, "tools/stuck.js": "await new Promise(() => {}); export {};", "tools/t.js": preamble + `
		import { pbkdf2 } from 'node:crypto';
		import { promisify } from 'node:util';
		import { gzip } from 'node:zlib';
		const key = await promisify(pbkdf2)('a', 'b', 200_000, 8, 'sha1');
		const digest = await crypto.subtle.digest('SHA-256', await promisify(gzip)(key));
		await WebAssembly.compile(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]));
		export const size = make(() => digest.byteLength);`})
	f.expect("size", "", "32")
	f.contains(f.problems(), "tools/stuck.js", "never happens")
}

// A denial names the tool only if the work still belongs to its call.
func TestV8sOwnCallbacksStayInTheirCall(t *testing.T) {
	f := open(t, files{"toolrack.toml": onV8, "tools/t.js": preamble + `
		import { AsyncLocalStorage } from 'node:async_hooks';
		import { scrypt } from 'node:crypto';
		import { readFileSync } from 'node:fs';
		import { Readable } from 'node:stream';
		import zlib from 'node:zlib';
		const storage = new AsyncLocalStorage();
		const ways = {
			zlib: (then) => zlib.createGzip().on('data', then).end('x'),
			stream: (then) => Readable.from(['x']).on('end', then).resume(),
			crypto: (then) => scrypt('a', 'b', 8, then),
			signal: (then) => AbortSignal.timeout(1).addEventListener('abort', then),
			web: (then) => new Blob(['x']).stream().pipeThrough(new CompressionStream('gzip')).pipeTo(new WritableStream({ write: then })),
		};
		export const follow = make(({ way }) => new Promise((resolve) => storage.run('kept', ways[way], () => {
			try { readFileSync('notes.txt'); } catch (error) { resolve(storage.getStore() + ': ' + error.message); }
		})));
		export const listen = make(() => new Promise(() => {
			const target = new EventTarget();
			target.addEventListener('go', () => { throw new Error('in a listener'); });
			target.dispatchEvent(new Event('go'));
		}));
		export const stack = make(() => { try { zlib.gunzipSync('x'); } catch (error) { return error.stack; } });`})
	for _, way := range strings.Fields("zlib stream crypto signal web") {
		f.expectParts("follow", fmt.Sprintf(`{"way":%q}`, way), "kept: follow may not read")
	}
	f.expectParts("listen", "", "tool_error: in a listener")
	if stack := f.outcome(t.Context(), "stack", ""); strings.Count(stack, "\n") != 1 || !strings.Contains(stack, "tools/t.js") {
		t.Errorf("the stack is not the tool's one frame:\n%s", stack)
	}
}
