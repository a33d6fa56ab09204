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

// layers runs from top to bottom. An entry stands for a folder and all below it, except "." for the root package alone.
// A package may import from its own entry and from lower layers.
var layers = [][]string{
	{"cmd", "examples", "bench", "test"},
	{"cli"},
	{"."},
	{"internal/mcpserver", "internal/rest", "internal/console"},
	{"internal/chat"},
	{"internal/registry", "internal/modes"},
	{"internal/upload", "internal/share", "internal/testrun"},
	{"internal/project"},
	{"internal/data"},
	{"internal/access", "internal/durable", "internal/replica"},
	{"internal/audit"},
	{"internal/store"},
	{"internal/toolset", "internal/llm"},
	{"internal/core"},
	{"internal/bundle", "internal/workers"},
	{"internal/sandbox", "internal/replay"},
	{"internal/hostapi", "internal/native"},
	{"internal/guard"},
	{"internal/schema", "internal/sqlconn", "internal/npm", "internal/config", "internal/jslib", "internal/cache", "internal/shed", "internal/telemetry"},
	{"internal/diag", "internal/jsonindex", "internal/launch", "internal/rawio", "internal/testenv", "internal/textfile"},
	{"tool"},
}

func isUnder(pkg, root string) bool {
	return pkg == root || strings.HasPrefix(pkg, root+"/")
}

// layerOf gives a package's entry and its depth in layers, or "" when it has none.
func layerOf(pkg string) (entry string, depth int) {
	for depth, entries := range layers {
		for _, entry := range entries {
			if isUnder(pkg, entry) {
				return entry, depth
			}
		}
	}
	return "", 0
}

// objection says why the package in the folder pkg may not import a path, or gives "" when it may.
func objection(pkg, imported string) string {
	switch {
	case isUnder(imported, "modernc.org/libquickjs") && pkg != "internal/sandbox/engine":
		return "only internal/sandbox/engine may use the engine, which is not memory safe"
	case isUnder(pkg, "internal/native") && slices.Contains([]string{"os", "os/exec", "net/http"}, imported):
		return "it runs inside the worker, and all I/O is the host's"
	case !isUnder(imported, modulePath):
		return ""
	}
	from, fromDepth := layerOf(pkg)
	to, toDepth := layerOf(path.Clean("." + strings.TrimPrefix(imported, modulePath)))
	if from != to && toDepth <= fromDepth {
		return "a package imports only from the layers below its own"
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
		if path.Ext(name) != ".go" {
			return nil
		}
		pkg := path.Dir(name)
		if layer, _ := layerOf(pkg); layer == "" {
			t.Errorf("%s: %s is in no layer. Add it to the table in layers_test.go", name, pkg)
			return nil
		}
		if strings.HasSuffix(name, "_test.go") {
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
			if reason := objection(pkg, imported); reason != "" {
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
		{".", modulePath + "/internal/core", true},
		{"internal/sandbox", modulePath + "/internal/sandbox/engine", true},
		{"internal/sandbox/engine", "modernc.org/libquickjs", true},
		{"internal/guard", "os", true},
		{".", modulePath + "/cli", false},
		{"internal/core", modulePath, false},
		{"internal/rest", modulePath + "/internal/mcpserver", false},
		{"tool", modulePath + "/internal/diag", false},
		{"internal/sandbox", "modernc.org/libquickjs", false},
		{"internal/native", "os", false},
	} {
		if reason := objection(test.pkg, test.imported); (reason == "") != test.allowed {
			t.Errorf("%s importing %s: objection %q, want allowed = %v", test.pkg, test.imported, reason, test.allowed)
		}
	}
}
