package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSetAndRemoveToolset(t *testing.T) {
	grants := []Grant{{Kind: "net", Value: "a.example"}, {Kind: "run", Value: `say "hi"`}, {SecretToHost, "A.KEY", "b.example"}, {Kind: SecretInBody, Value: "A.KEY"}}
	const before, after = "# First.\n[allow]\nenv = [\"X\"] # mine\n\n", "# Last.\n[tools.t]\napproval = true\n"
	for name, table := range map[string]string{
		"absent":       "",
		"dotted keys":  "[toolsets.p]\ninclude = [\"p\"]\nallow.env = [\"OLD\"]\n",
		"inline":       "[toolsets.p]\nallow = { env = [\"OLD\"] }\ninclude = [\"p\"]\n",
		"inner tables": "[toolsets.p]\ninclude = [\"p\"]\n[toolsets.p.allow]\nenv = [\n  \"OLD\",\n]\n[toolsets.p.secrets]\nK = [\"c.example\"]\n",
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			t.Run(name, func(t *testing.T) {
				dir := t.TempDir()
				file := filepath.Join(dir, FileName)
				saved := func(text string) string { return bom + strings.ReplaceAll(text, "\n", newline) }
				if err := os.WriteFile(file, []byte(saved(before+table+after)), 0o644); err != nil {
					t.Fatal(err)
				}
				if err := SetToolset(dir, "p", "p", grants); err != nil {
					t.Fatal(err)
				}
				config, err := Load(dir)
				if err != nil || !slices.Equal(config.Toolsets[0].Grants(), grants) {
					t.Fatalf("got %+v, %v", config, err)
				}
				if err := RemoveToolset(dir, "p"); err != nil {
					t.Fatal(err)
				}
				if got, _ := os.ReadFile(file); string(got) != saved(before+after) {
					t.Errorf("what is left is %q", got)
				}
			})
		}
	}
}
