package npm

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

func TestInstallTypesLayout(t *testing.T) {
	f := newFixture(t, depending(`"@s/lib":"1","dep":"2","real":"1"`))
	for _, id := range []string{"dep@1.0.0", "dep@2.0.0", "@types/plain@1.0.0", "@types/node@22.0.0"} {
		f.registry.publish(id, "", files{"index.d.ts": "// " + id})
	}
	f.registry.publish("plain@1.0.0", "")
	f.registry.publish("@s/lib@1.0.0",
		`"exports":{".":"./index.js","./deep/er":"./deep.js"},"dependencies":{"dep":"1","plain":"1","@types/plain":"1","huge":"1"}`,
		files{
			"index.d.ts": "/** import x from 'huge' */\nexport * from './more.js'; import 'plain'; import 'node:fs'; import 'absent'",
			"more.d.ts":  `export type T = import("dep/sub").T`,
			"deep.d.ts":  `import "huge"`,
		})
	install := func(names ...string) {
		r := f.open()
		must(t, errors.Join(r.InstallTypes(t.Context(), names), r.Close()))
	}
	install("dep", "@types/node")
	equal(t, f.read("node_modules/.gitignore"), "*\n")
	f.write(files{"node_modules/real/package.json": "{}"})
	install("@s/lib", "dep", "real")

	var got []string
	for _, file := range listFiles(t, f.path("node_modules/@types")) {
		if base := filepath.Base(file); base != typesMarker && base != "package.json" {
			got = append(got, file)
		}
	}
	equal(t, strings.Join(got, " "), "dep/index.d.ts node/index.d.ts plain/index.d.ts s__lib/deep.d.ts s__lib/index.d.ts s__lib/more.d.ts s__lib/node_modules/@types/dep/index.d.ts")
	equal(t, f.read("node_modules/@types/dep/index.d.ts"), "// dep@2.0.0")
	equal(t, f.read("node_modules/@types/s__lib/node_modules/@types/dep/index.d.ts"), "// dep@1.0.0")

	f.write(depending(`"dep":"1"`))
	install("dep")
	equal(t, f.read("node_modules/@types/dep/index.d.ts"), "// dep@1.0.0")
}

func TestPruneTypes(t *testing.T) {
	f := newFixture(t, depending(`"@s/lib":"1","dep":"2","other":"1","plain":"1","@types/plain":"1"`))
	for id, needs := range map[string]string{
		"@s/lib@1.0.0": "dep", "dep@1.0.0": "leaf", "other@1.0.0": "leaf",
		"dep@2.0.0": "none", "leaf@1.0.0": "none", "zod@4.0.0": "none", "@types/plain@1.0.0": "none", "@types/node@22.0.0": "none",
	} {
		if needs == "none" {
			f.registry.publish(id, "", files{"index.d.ts": ""})
		} else {
			f.registry.publish(id, `"dependencies":{"`+needs+`":"1"}`, files{"index.d.ts": `import "` + needs + `"`})
		}
	}
	f.registry.publish("plain@1.0.0", "")
	r := f.open()
	must(t, errors.Join(r.InstallTypes(t.Context(), []string{"@s/lib", "dep", "other", "plain", "zod", "@types/node"}), r.Close()))
	f.write(files{"node_modules/@types/real/package.json": "{}"})
	f.registry.seen()

	for _, step := range []struct{ remove, left string }{
		{"other", "dep leaf node plain real s__lib zod"}, // the dep inside @s/lib needs leaf
		{"@types/plain", "dep leaf node real s__lib zod"},
		{"@s/lib", "dep node real zod"},
		{"dep", "node real zod"},
	} {
		r := f.open()
		must(t, errors.Join(r.Remove(step.remove), r.PruneTypes(), r.Close()))
		entries, err := os.ReadDir(f.path("node_modules/@types"))
		must(t, err)
		var left []string
		for _, entry := range entries {
			left = append(left, entry.Name())
		}
		equal(t, strings.Join(left, " "), step.left)
	}
	equal(t, len(f.registry.seen()), 0)
}

// This test fetches the real frameworks from the registry in the machine's npm settings.
func TestTypeScriptChecksAgainstInstalledTypes(t *testing.T) {
	testenv.Long(t)
	tsc, err := filepath.Abs("../../../node_modules/.bin/tsc")
	must(t, err)
	if err := exec.CommandContext(t.Context(), tsc, "--version").Run(); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip("needs Node, and npm ci at the root of the repository")
	}
	const source = `import { z } from 'zod'
import { tool as aiTool } from 'ai'
import { tool as chainTool } from '@langchain/core/tools'
import { tool as codeTool } from '@opencode-ai/plugin'
import { basename } from 'node:path'
const schema = z.object({ city: z.string() })
export const a = schema.parse({}).city.METHOD()
export const b = aiTool({ inputSchema: schema, execute: async ({ city }) => city.METHOD() })
export const c = chainTool(async ({ city }) => city.METHOD(), { name: 'c', schema })
export const d = codeTool({ description: '', args: { city: codeTool.schema.string() }, execute: async ({ city }) => city.METHOD() })
export const e = basename('').METHOD()
`
	f := &fixture{Options: Options{Dir: t.TempDir(), Cache: t.TempDir()}, t: t}
	f.write(files{
		"right.ts": strings.ReplaceAll(source, "METHOD", "trim"),
		"wrong.ts": strings.ReplaceAll(source, "METHOD", "toPrecision"),
		"tsconfig.json": `{"compilerOptions":{"strict":true,"noEmit":true,"skipLibCheck":true,
			"target":"esnext","module":"esnext","moduleResolution":"bundler","types":["node"]}}`,
	})
	r := f.open()
	must(t, errors.Join(r.InstallTypes(t.Context(), []string{"zod", "ai", "@langchain/core", "@opencode-ai/plugin", "@types/node"}), r.Close()))
	equal(t, exists(f.path("node_modules/@types/effect")), false)

	cmd := exec.CommandContext(t.Context(), tsc, "--pretty", "false")
	cmd.Dir = f.Dir
	out, _ := cmd.CombinedOutput()
	got := regexp.MustCompile(`,\d+\): error TS\d+: Property 'toPrecision' does not exist on type 'string'.*\s*`).ReplaceAllString(string(out), ") ")
	equal(t, got, "wrong.ts(7) wrong.ts(8) wrong.ts(9) wrong.ts(10) wrong.ts(11) ")
}
