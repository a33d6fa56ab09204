package bundle

import (
	"strings"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/config"
)

func TestARewriteThatMissesIsAnError(t *testing.T) {
	for what, printed := range map[string]string{
		"top-level await":  "\nvar init_a = __esm({\n  async a() {\n  }\n});",
		"for await loop":   "\nvar __forAwait = 0;\n\n// a.js\nfor (var it = __forAwait(a);;);",
		"with statement":   "\nwhile (" + withMark + "(0, eval)(\"\"))) while (a);",
		"imports CommonJS": "\nvar __toESM = (other) => other;\n\n// a.js\n",
		`file "a.cjs"`:     "\nvar require_a = __commonJS(() => {\n  " + sloppyMark + "\"a.cjs\";\n});",
	} {
		if _, _, err := rewrite([]byte(strictOpening+"{"+printed+"}"+closing), config.Embedded); err == nil || !strings.Contains(err.Error(), what) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func TestTheHelperThatKeepsNamesIsFoundInWhatEsbuildPrints(t *testing.T) {
	options := baseOptions(t.TempDir())
	options.Stdin = &api.StdinOptions{Contents: "export function f() {}"}
	code, _, err := rewrite(api.Build(options).OutputFiles[0].Contents, config.V8)
	if err != nil || !strings.Contains(string(code), "target.name === value ? target : __defProp(") {
		t.Errorf("got %v and\n%s", err, code)
	}
}
