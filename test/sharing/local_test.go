package sharing_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

func toolOf(name, result string) string {
	return fmt.Sprintf("export const %s = { description: 'A tool.', inputSchema: { type: 'object' }, execute: (_, call) => %s };\n", name, result)
}

func manifestOf(name, more string) string {
	return fmt.Sprintf(`{ "name": %q, "version": "1.0.0", "type": "module", "main": "index.js"%s }`, name, more)
}

func TestPackRefuses(t *testing.T) {
	for name, test := range map[string]struct {
		files files
		want  string
	}{
		"no files":        {files{}, "no tool to pack"},
		"only helpers":    {files{"tools/a.js": "export const a = 1;"}, "no tool to pack"},
		"a broken file":   {files{"tools/a.js": toolOf("a", "1"), "tools/b.js": "export const = ;"}, "tools/b.js:1"},
		"one name twice":  {files{"tools/a.js": toolOf("a", "1"), "tools/b.js": toolOf("a", "2")}, "two tools are named a"},
		"a wrong name":    {files{"tools/a.js": toolOf("a", "1"), "package.json": `{"name": "../a"}`}, "not a valid package name"},
		"a wrong version": {files{"tools/a.js": toolOf("a", "1"), "package.json": `{"version": "1"}`}, "not a version"},
		"a pasted key":    {files{"tools/a.js": toolOf("a", "'sk-12345678'"), ".env": "API_KEY=sk-12345678"}, "the value of API_KEY"},
		"a variable in a description": {files{
			"tools/a.js": strings.Replace(toolOf("a", "1"), "'A tool.'", "process.env.HOST", 1), ".env": "HOST=db.internal", "toolrack.toml": `allow.env = ["HOST"]`,
		}, "the value of HOST"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Project(t, test.files)
			unchanged(t, dir, func() { run(t, toolrack(t, dir, "pack"), 1, test.want) })
		})
	}
}

func TestAddRefuses(t *testing.T) {
	offering := func(offer string) files {
		return files{"package.json": manifestOf("p", `, "toolrack": `+offer), "toolrack.js": ""}
	}
	good := testenv.Project(t, files{"package.json": manifestOf("good", ""), "tools/a.js": toolOf("a", "1"), "toolrack.toml": `allow.env = ["A"]`})
	run(t, toolrack(t, good, "pack"), 0)
	archive := read(t, good, "good-1.0.0.tgz")
	for name, test := range map[string]struct {
		files      files
		file, want string
	}{
		"nothing there":      {files{}, "p.tgz", "no such archive or folder"},
		"not an archive":     {files{"p.tgz": "text"}, "p.tgz", "damaged"},
		"half an archive":    {files{"p.tgz": archive[:len(archive)/2]}, "p.tgz", "damaged"},
		"a wrong checksum":   {files{"p.tgz": archive[:len(archive)-8] + "12345678"}, "p.tgz", "damaged"},
		"an empty folder":    {files{}, "", "no tools and no package.json"},
		"a newer format":     {offering(`{"format": 2}`), "", "newer toolrack"},
		"no tools after all": {offering(`{"format": 1}`), "", "has no tools"},
		"an unknown grant":   {offering(`{"format": 1, "grants": [{"kind": "all", "value": "x"}]}`), "", `kind "all"`},
		"a tool's name":      {files{"package.json": manifestOf("p", ""), "index.js": toolOf("mine", "2")}, "", "tool named mine, and so has tools/mine.js"},
		"a toolset's name":   {files{"package.json": manifestOf("billing", ""), "index.js": toolOf("b", "2")}, "", "[toolsets.billing]"},
		"a package's name":   {files{"package.json": manifestOf("ms", ""), "index.js": ""}, "", "gets from a registry"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Project(t, files{
				"tools/mine.js": toolOf("mine", "1"), "package.json": `{"dependencies": {"ms": "2.1.3"}}`,
				"toolrack.toml": "[toolsets.billing]\ninclude = [\"billing/**\"]\n",
			})
			bad := filepath.Join(testenv.Project(t, test.files), test.file)
			unchanged(t, dir, func() {
				run(t, toolrack(t, dir, "add", "--yes", filepath.Join(good, "good-1.0.0.tgz"), bad), 1, test.want)
			})
		})
	}
}

func TestAddFolders(t *testing.T) {
	var requests atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer service.Close()
	net := fmt.Sprintf("net = [%q]\n", service.Listener.Addr())
	settings, manifest := "# Mine.\r\ncontext.mine = 1\r\n[allow]\r\nenv = [\"MINE\"]\r\n"+strings.ReplaceAll(net, "\n", "\r\n"), "{\n\t\"name\": \"user\"\n}\n"
	root := testenv.Project(t, files{
		"user/toolrack.toml": settings, "user/package.json": manifest, "user/.env": "MINE=m\nA=a\nB=b\n",
		"user/tools/mine.js":     "import { seven } from 'library';\n" + toolOf("mine", "seven"),
		"library/package.json":   manifestOf("library", ""),
		"library/index.js":       "export const seven = 7;",
		"plain/package.json":     manifestOf("plain", ""),
		"plain/index.js":         toolOf("published", "`sees ${process.env.MINE} ${call.context.mine}`"),
		"My Tools/toolrack.toml": "[allow]\nenv = [\"A\"]\n" + net,
		"My Tools/tools/t.js":    fmt.Sprintf("await fetch(%q).catch(() => {});\n", service.URL) + toolOf("seen", "`sees ${process.env.MINE} ${process.env.A} ${process.env.B}`"),
	})
	user := filepath.Join(root, "user")
	run(t, toolrack(t, user, "add", "../library", "../plain", "../My Tools"), 0, "no tools to serve", "Added my-tools 0.1.0", "env A", "No grant was given")
	run(t, toolrack(t, user, "call", "mine"), 0, "7")
	run(t, toolrack(t, user, "call", "published"), 0, "sees undefined undefined")
	run(t, toolrack(t, user, "call", "seen"), 0, "sees undefined undefined undefined")
	if requests.Load() > 0 {
		t.Error("a package reached the network before it had consent")
	}
	run(t, toolrack(t, user, "add", "my-tools", "--yes"), 0)
	run(t, toolrack(t, user, "call", "seen"), 0, "sees undefined a undefined")

	write(t, root, "My Tools/toolrack.toml", `allow.env = ["B"]`)
	unchanged(t, user, func() {
		run(t, toolrack(t, user, "update", "my-tools"), 1, "new archive or folder")
		run(t, toolrack(t, user, "update", "../My Tools"), 1, "env B", "asks for more grants")
		run(t, toolrack(t, user, "update", "absent"), 1, "does not have it")
		run(t, toolrack(t, user, "remove", "plain", "absent"), 1, "no such package")
	})
	run(t, toolrack(t, user, "update", "../My Tools", "--yes"), 0, "no longer has: env A")
	run(t, toolrack(t, user, "call", "seen"), 0, "sees undefined undefined b")

	run(t, toolrack(t, user, "remove", "my-tools", "plain", "library"), 0)
	if got := read(t, user, "toolrack.toml") + read(t, user, "package.json"); got != settings+manifest {
		t.Errorf("after remove, the settings are %q", got)
	}
	if _, err := os.Stat(filepath.Join(user, "added")); err == nil {
		t.Error("the folder added is still there")
	}
}

func TestAddWhatNeedsItsGrantsToLoad(t *testing.T) {
	author := testenv.Project(t, files{
		"package.json": manifestOf("needy", ""), "toolrack.toml": `allow.env = ["A"]`, ".env": "A=a",
		"tools/a.js": "if (!process.env.A) throw new Error('A is not set');\n" + toolOf("a", "process.env.A"),
	})
	run(t, toolrack(t, author, "pack"), 0)
	user := testenv.Project(t, files{".env": "A=the-users"})
	run(t, toolrack(t, user, "add", "--yes", filepath.Join(author, "needy-1.0.0.tgz")), 0, "A is not set", "says it has")
	run(t, toolrack(t, user, "call", "a"), 0, "the-users")
}
