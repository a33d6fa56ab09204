package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/cli/internal/scaffold"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestEveryStyleRunsAndHasTypes(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	dir := t.TempDir()
	expect := func(want string, args ...string) {
		t.Helper()
		if got, err := run(t, dir, "toolrack", args...); err != nil || !strings.Contains(got, want) || strings.Contains(got, "warning:") {
			t.Fatalf("toolrack %s: want %q, got %v:\n%s", args, want, err, got)
		}
	}
	for _, style := range scaffold.Styles() {
		expect("Created tools/my-"+style+".ts", "tools", "create", "my-"+style, "--style", style)
	}
	for _, style := range scaffold.Styles() {
		expect(`"style": "`+style+`"`, "tools", "show", "my-"+style, "--json")
		expect("Hello, World!\n", "call", "my-"+style, "name=World")
	}

	node := testenv.Node(t)
	tsc, err := filepath.Abs("../node_modules/typescript/bin/tsc")
	if err != nil {
		t.Fatal(err)
	}
	tsc = testenv.Program(t, tsc) // npm ci, at the root, installs it
	const plain = `import { defineTool } from 'toolrack';
export default defineTool({
  description: 'Has plain JSON Schema, and uses Node and web types.',
  input: { type: 'object', properties: { name: { type: 'string' }, n: { type: 'integer' } }, required: ['name'] },
  output: { type: 'array', items: { type: 'string' } },
  execute: async ({ name, n }, ctx) => [` + "`${name}`" + `, String(n?.toFixed()), process.cwd(), await (await fetch(name, { signal: ctx.signal })).text()],
});`
	if err := os.WriteFile(filepath.Join(dir, "tools", "plain.ts"), []byte(plain), 0o644); err != nil {
		t.Fatal(err)
	}
	if output, err := run(t, dir, node, tsc); err != nil {
		t.Fatalf("tsc: %v\n%s", err, output)
	}

	files, _ := filepath.Glob(filepath.Join(dir, "tools", "*.ts"))
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err == nil {
			err = os.WriteFile(file, []byte(strings.Replace(string(source), "${name}", "${name.toFixed()}", 1)), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	output, _ := run(t, dir, node, tsc)
	if got := strings.Count(output, "'toFixed' does not exist on type 'string'"); got != len(scaffold.Styles())+1 {
		t.Errorf("tsc found the wrong type in %d files, not in all:\n%s", got, output)
	}
}
