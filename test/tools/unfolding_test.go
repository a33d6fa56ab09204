package tools

import "testing"

func TestARegExpInAResultIsItsText(t *testing.T) {
	for _, config := range []string{"", onV8} {
		f := open(t, files{"toolrack.toml": config, "tools/t.ts": preamble + `
			export const alone = make(() => [/a+/g]);
			export const within = make(() => ({ empty: {}, set: new Set([/b/]), map: new Map([[/c/, 1n]]) }));
			export const once = make(() => { const rows = [1, 2].values(); return [{}, { toJSON: () => [...rows] }]; });`})
		f.expect("alone", "", `["/a+/g"]`)
		f.expect("within", "", `{"empty":{},"set":["/b/"],"map":{"/c/":"1"}}`)
		f.expect("once", "", `[{},[1,2]]`)
	}
}

func TestResultsThatHaveYetToGiveTheirContents(t *testing.T) {
	f := open(t, files{"tools/t.ts": `import { Readable } from 'node:stream';` + preamble + `
		export const json = make(() => Response.json({ a: 1 }));
		export const later = make(async () => new Response('text'));
		export const refused = make(() => new Response('gone', { status: 410 }));
		export const web = make(() => ReadableStream.from([new Uint8Array([0xc3]), new Uint8Array([0xa9]), '!']));
		export const rows = make(() => Readable.from([{ n: 1 }, { n: 2 }]));
		export const steps = make(function* () { yield 1; yield 2; });
		export const keys = make(() => new Map([['k', 1]]).keys());`})
	for name, want := range map[string]string{
		"json": `{"a":1}`, "later": "text", "refused": "tool_error: the tool returned a response with status 410: gone",
		"web": "é!", "rows": `[{"n":1},{"n":2}]`, "steps": "[1,2]", "keys": `["k"]`,
	} {
		f.expect(name, "", want)
	}
}
