package bundle

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestABundleOutlastsWhatOthersAddToTheLock(t *testing.T) {
	testenv.Long(t)
	store, err := cache.Open()
	if err != nil {
		t.Fatal(err)
	}
	dir, err := filepath.EvalSymlinks(testenv.Project(t, map[string]string{
		"package.json": `{"dependencies":{"ms":"2.1.3","is-number":"7.0.0"}}`,
		"a.ts":         `export { default } from 'ms';`, "b.ts": `export { default } from 'is-number';`,
	}))
	if err != nil {
		t.Fatal(err)
	}
	build := func(file string) *Bundle {
		b, err := (&Compiler{Dir: dir, Cache: store}).Build(t.Context(), []string{file}, config.Embedded)
		if err != nil || len(b.Problems) > 0 {
			t.Fatal(b, err)
		}
		return b
	}
	first := build("a.ts")
	build("b.ts")
	if build("a.ts").Rebuilt {
		t.Error("another toolset's package had it built again")
	}
	path := filepath.Join(dir, lockFile)
	lock, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, changed := range [][]byte{bytes.ReplaceAll(lock, []byte("ms@2.1.3"), []byte("ms@2.1.2")), []byte(`{"lockVersion":1}`), nil} {
		if err := os.WriteFile(path, changed, 0o644); err != nil || first.Inputs.Current() {
			t.Errorf("it is current with the lock %q (%v)", changed, err)
		}
	}
}
