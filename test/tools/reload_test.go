package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

func watch(t *testing.T, content files) *fixture {
	t.Helper()
	return openWith(t, toolrack.Options{Dir: testenv.Project(t, content), Watch: true})
}

func TestRunningCallFinishesOnTheOldCode(t *testing.T) {
	version := func(word string) string {
		return `import fs from 'node:fs';` + preamble + `
			export const quick = make(() => '` + word + `');
			export const slow = make(async () => { console.log('waiting'); while (!fs.existsSync('gate/open')) await sleep(5); return '` + word + `'; });`
	}
	f := watch(t, files{"tools/t.ts": version("old"), "gate/keep": "", "toolrack.toml": "[allow]\nread = [\"gate\"]"})
	slow := f.start(t.Context(), "slow")
	f.eventuallyLogs("waiting")
	f.write("tools/t.ts", version("new"))
	f.eventuallyGives("quick", "new")
	f.write("gate/open", "")
	if got := slow(); got != "old" {
		t.Errorf("the running call gave %q", got)
	}
}

func TestReloadFollowsEveryKindOfFile(t *testing.T) {
	f := watch(t, files{"README.md": ""})
	f.write("tools/deep/er/t.ts", `import word from '../../../src/new/word';`+oneTool(`(_, ctx) => [word, ctx.context.mark, process.env.WORD].join('')`))
	f.eventually("the missing import is reported", func() bool { return strings.Contains(f.problems(), "src/new/word") })
	f.write("src/new/word.ts", `export { default } from './word.json';`)
	f.write("src/new/word.json", `"one"`)
	f.eventuallyGives("t", "one")
	f.write("src/new/word.json", `"two"`)
	f.eventuallyGives("t", "two")
	f.write("toolrack.toml", "[allow]\nenv = [\"WORD\"]\n[context]\nmark = \"!\"")
	f.eventuallyGives("t", "two!")
	f.write(".env", "WORD=three")
	f.eventuallyGives("t", "two!three")
	f.write("toolrack.toml", "[tools.t]\ncontext = { mark = \"?\" }")
	f.eventuallyGives("t", "two?")

	// Editors save by renaming, and a checkout replaces whole folders.
	f.write("next/word.ts", `export default 'four';`)
	if err := os.RemoveAll(filepath.Join(f.dir, "src/new")); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(f.dir, "next"), filepath.Join(f.dir, "src/new")); err != nil {
		t.Fatal(err)
	}
	f.eventuallyGives("t", "four?")
	f.write("src/new/word.ts", `export default 'five';`)
	f.eventuallyGives("t", "five?")

	f.write("toolrack.toml", "[alow]")
	f.eventually("wrong settings stop the service", func() bool { return f.names() == "" && strings.Contains(f.problems(), "toolrack.toml:1") })
	f.write("toolrack.toml", "")
	f.eventuallyGives("t", "five")
	if err := os.Rename(filepath.Join(f.dir, "tools"), filepath.Join(f.dir, "gone")); err != nil {
		t.Fatal(err)
	}
	f.eventually("the tool is gone", func() bool { return f.names() == "" })
}

func TestReloadKeepsTheStateOfUnchangedToolsets(t *testing.T) {
	f := watch(t, files{
		"toolrack.toml":    "[toolsets.other]\ninclude = [\"tools/other/**\"]",
		"tools/count.ts":   "let n = 0;" + oneTool(`() => ++n`),
		"tools/other/o.ts": oneTool(`() => 'old'`),
	})
	f.expect("count", "", "1")
	f.write("next.txt", oneTool(`() => 'new'`))
	if err := os.Rename(filepath.Join(f.dir, "next.txt"), filepath.Join(f.dir, "tools/other/o.ts")); err != nil {
		t.Fatal(err)
	}
	f.eventuallyGives("o", "new")
	f.expect("count", "", "2")
	if reloads := strings.Count(f.log.String(), "reloaded"); reloads != 1 {
		t.Errorf("one edit gave %d reloads", reloads)
	}
}

func TestReloadFollowsAFolderThatTakesAnothersPlace(t *testing.T) {
	f := watch(t, files{"tools/a/b/t.ts": oneTool(`() => 'first'`), "next/a/b/t.ts": oneTool(`() => 'swapped'`)})
	f.write("tools/a/b/t.ts", oneTool(`() => 'watched'`))
	f.eventuallyGives("t", "watched")
	for _, move := range [][2]string{{"tools", "old"}, {"next", "tools"}} {
		if err := os.Rename(filepath.Join(f.dir, move[0]), filepath.Join(f.dir, move[1])); err != nil {
			t.Fatal(err)
		}
	}
	f.eventuallyGives("t", "swapped")
	// One edit could be seen by a reload that the move itself set off.
	for _, word := range []string{"one", "two", "three"} {
		f.write("tools/a/b/t.ts", oneTool(`() => '`+word+`'`))
		f.eventuallyGives("t", word)
	}
}
