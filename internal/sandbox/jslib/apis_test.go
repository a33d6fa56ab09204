package jslib_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/sandbox/jslib"
	"github.com/toolrack/toolrack/internal/testenv"
)

var rewrite = flag.Bool("rewrite", false, "write the generated part of docs/reference/apis.md")

const (
	apisPage   = "../../../docs/reference/apis.md"
	apisMarker = "<!-- The rest is generated: go test ./internal/sandbox/jslib -run TestAPIsPage -rewrite -->\n"
)

func codeList(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "`" + strings.Join(names, "` `") + "`"
}

// describeAPIs asks a running sandbox what each module has.
func describeAPIs(t *testing.T) string {
	survey, err := os.ReadFile("testdata/survey.mjs")
	if err != nil {
		t.Fatal(err)
	}
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: testenv.Project(t, map[string]string{"tools/survey.mjs": string(survey)})})
	if err != nil {
		t.Fatal(err)
	}
	defer rack.Close()

	index := jslib.Contents()
	var page strings.Builder
	page.WriteString("\n## Modules\n\nConstants in capitals are left out.\n\n| Module | Exports | Exports that throw |\n|---|---|---|\n")
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(index.Modules)) {
		if index.Modules[name] == "" {
			missing = append(missing, name)
		} else if name == "bun" || strings.HasPrefix(name, "node:") {
			var exports struct{ Works, Throws []string }
			result, err := rack.Call(t.Context(), "survey", fmt.Appendf(nil, `{"name":%q}`, name))
			if err == nil {
				err = json.Unmarshal([]byte(result.Text()), &exports)
			}
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", name, codeList(exports.Works), codeList(exports.Throws))
		}
	}
	fmt.Fprintf(&page, "\nThese can be imported, and throw when they are used: %s\n", codeList(missing))
	fmt.Fprintf(&page, "\n## Globals\n\nBesides the language's own, `console`, `global`, `queueMicrotask` and the timers:\n\n%s\n",
		codeList(slices.Sorted(maps.Keys(index.Globals))))
	return page.String()
}

func TestAPIsPage(t *testing.T) {
	testenv.Embedded(t)
	page, err := os.ReadFile(apisPage)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(page), apisMarker)
	current := []byte(written + apisMarker + describeAPIs(t))
	if *rewrite {
		if err := os.WriteFile(apisPage, current, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if changes := diff.Diff("page", page, "code", current); changes != nil {
		t.Errorf("docs/reference/apis.md is stale. Run: go test ./internal/sandbox/jslib -run TestAPIsPage -rewrite\n%s", changes)
	}
}
