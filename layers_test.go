package toolrack_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePath = "github.com/toolrack/toolrack"

// order is the rule for imports: a folder imports only from itself and from those after it. The small packages
// that stand directly in internal come after all these, and tool comes last.
var order = []string{
	"cli", ".",
	"internal/server", "internal/assistant", "internal/source", "internal/data", "internal/team", "internal/core",
	"internal/build", "internal/sandbox", "internal/host",
}

// commands are each the body of one command, so they stand with cli.
var commands = []string{"internal/build/share", "internal/build/testrun"}

func isUnder(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

// rank is a package's place in order. Programs such as the examples come before all others.
func rank(pkg string) int {
	place := slices.IndexFunc(order, func(folder string) bool { return isUnder(pkg, folder) })
	switch {
	case isUnder(pkg, commands...):
		return 0
	case place < 0 && isUnder(pkg, "internal"):
		return len(order)
	case pkg == "tool":
		return len(order) + 1
	}
	return place
}

// objection says why the package in the folder pkg may not import a path, or gives "" when it may.
func objection(pkg, imported string) string {
	switch {
	case isUnder(imported, "modernc.org/libquickjs") && pkg != "internal/sandbox/quickjs":
		return "only internal/sandbox/quickjs may use the engine, which is not memory safe"
	case isUnder(pkg, "internal/sandbox/native") && slices.Contains([]string{"os", "os/exec", "net/http"}, imported):
		return "it runs inside the worker, and all I/O is the host's"
	case isUnder(imported, modulePath) && rank(path.Clean("."+strings.TrimPrefix(imported, modulePath))) < rank(pkg):
		return "a folder imports only from those after it in " + strings.Join(order, ", ")
	}
	return ""
}

// TestLayers reads the sources itself, so that the files of every operating system count.
// Tests are exempt: they may put a package together with the real ones above it.
func TestLayers(t *testing.T) {
	files := token.NewFileSet()
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if base := entry.Name(); entry.IsDir() {
			if name != "." && (base == "node_modules" || base == "testdata" || base[0] == '.' || base[0] == '_') {
				return fs.SkipDir
			}
			return nil
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(files, name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			if err != nil {
				return err
			}
			if reason := objection(path.Dir(name), imported); reason != "" {
				t.Errorf("%s: may not import %s: %s", files.Position(spec.Pos()), imported, reason)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestLayerRules(t *testing.T) {
	for _, test := range []struct {
		pkg, imported string
		allowed       bool
	}{
		{"cli", modulePath, true},
		{"cmd/toolrack", modulePath + "/cli", true},
		{".", modulePath + "/internal/core", true},
		{"internal/sandbox", modulePath + "/internal/sandbox/quickjs", true},
		{"internal/sandbox/quickjs", "modernc.org/libquickjs", true},
		{"internal/host/guard", "os", true},
		{"internal/build/share", modulePath + "/internal/source/project", true},
		{".", modulePath + "/cli", false},
		{"internal/core", modulePath, false},
		{"internal/core", modulePath + "/internal/source/registry", false},
		{"internal/source/project", modulePath + "/internal/build/share", false},
		{"internal/config", modulePath + "/internal/host/guard", false},
		{"tool", modulePath + "/internal/diag", false},
		{"internal/sandbox", "modernc.org/libquickjs", false},
		{"internal/sandbox/native", "os", false},
	} {
		if reason := objection(test.pkg, test.imported); (reason == "") != test.allowed {
			t.Errorf("%s importing %s: objection %q, want allowed = %v", test.pkg, test.imported, reason, test.allowed)
		}
	}
}
