package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPackageReadsItsOwnFilesAndNoOthers(t *testing.T) {
	f := open(t, files{
		"node_modules/reader/index.js":    `exports.read = (name) => require('fs').readFileSync(require('path').join(__dirname, name), 'utf8');`,
		"node_modules/reader/words.txt":   "own",
		"node_modules/reader/.npmrc":      "token",
		"node_modules/reader-2/words.txt": "not imported",
		"notes.txt":                       "private",
		"tools/read.ts":                   `import { read } from 'reader';` + oneTool(`({ name }) => read(name)`),
		"tools/write.ts":                  `import 'reader'; import fs from 'fs';` + oneTool(`() => fs.writeFileSync('node_modules/reader/words.txt', '')`),
	})
	if err := os.Symlink("../../notes.txt", filepath.Join(f.dir, "node_modules/reader/link")); err != nil {
		t.Skip(err)
	}
	f.expect("read", `{"name":"words.txt"}`, "own")
	for _, name := range []string{".npmrc", "../reader-2/words.txt", "../../notes.txt", "link"} {
		f.expectParts("read", `{"name":"`+name+`"}`, "denied")
	}
	f.expectParts("write", "", "denied")
}

func TestAPackageFindsModulesWhileItRuns(t *testing.T) {
	f := open(t, files{
		"node_modules/finder/package.json": `{ "optionalDependencies": { "part-a": "1", "part-b": "1" } }`,
		"node_modules/finder/index.js": `const worker = './worker.mjs', load = require;
			exports.all = async (part, language) => [
				require('part-' + part), require(__dirname + '/words/' + language), load('./words/en.json'),
				require.resolve('other/data.bin').endsWith('data.bin'), (await import(worker)).name,
			].join();`,
		"node_modules/finder/worker.mjs":    `export const name = 'worker';`,
		"node_modules/finder/words/de.js":   `module.exports = require('./en.json') + ' in German';`,
		"node_modules/finder/words/en.json": `"word"`,
		"node_modules/part-a/index.js":      `module.exports = 'a';`,
		"node_modules/other/data.bin":       "",
		"tools/find.ts":                     `import { all } from 'finder';` + oneTool(`({ part }) => all(part, 'de').catch((error) => error.code)`),
	})
	f.expect("find", `{"part":"a"}`, "a,word in German,word,true,worker")
	f.expect("find", `{"part":"b"}`, "MODULE_NOT_FOUND")
}

func TestAGuardedImportFailsWhenItRuns(t *testing.T) {
	f := open(t, files{
		"node_modules/store/index.mjs":  `export const driver = () => import('./sqlite.mjs').then(() => 'sqlite', (error) => error.code);`,
		"node_modules/store/sqlite.mjs": `import { Database } from 'some-driver'; export default new Database();`,
		"tools/package.ts":              `import { driver } from 'store/index.mjs';` + oneTool(`driver`),
		"tools/own.ts":                  oneTool(`async () => { try { await import('other:runtime'); } catch { return 'caught'; } }`),
	})
	f.expect("package", "", "ERR_MODULE_NOT_FOUND")
	f.expect("own", "", "caught")
}

func TestADeniedAddonNamesThePackageThatItServes(t *testing.T) {
	f := open(t, files{
		"node_modules/image/package.json":      `{ "optionalDependencies": { "image-here": "1" } }`,
		"node_modules/image/index.js":          `exports.load = () => require('image-here');`,
		"node_modules/image-here/package.json": `{ "main": "image.node", "os": ["!none"] }`,
		"node_modules/image-here/image.node":   "",
		"tools/draw.ts":                        `import { load } from 'image';` + oneTool(`load`),
	})
	f.expectParts("draw", "", "denied", "native addon of image.", "toolrack allow native image")
}

func TestAPackageMayImportNodesInternalModules(t *testing.T) {
	f := open(t, files{
		"node_modules/spy/index.mjs": `import { HTTPParser } from '_http_common'; export const parse = () => new HTTPParser();`,
		"tools/parse.ts":             `import { parse } from 'spy/index.mjs';` + oneTool(`parse`),
	})
	f.expectParts("parse", "", "node:_http_common.HTTPParser")
}

func TestAMissingImportIsReportedInThePackageThatHasIt(t *testing.T) {
	f := open(t, files{
		"node_modules/store/index.mjs": `import 'other:driver';`,
		"tools/store.ts":               `import 'store/index.mjs';` + oneTool(`() => 1`),
	})
	if got := f.problems(); !strings.Contains(got, "other:driver") || strings.Contains(got, "missing:") {
		t.Errorf("got %s", got)
	}
}
