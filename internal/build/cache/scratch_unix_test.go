//go:build unix

package cache_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/toolrack/toolrack/internal/build/cache"
)

func TestScratchDeletesOnlyWhatIsAbandoned(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	used, removeUsed, err := cache.Scratch()
	must(err)
	foreign := filepath.Join(temp, "toolrack-notes")
	must(os.Mkdir(foreign, 0o700))
	// A killed process leaves a folder of such a name, and no lock.
	must(os.MkdirAll(filepath.Join(used+"0", "inner"), 0o700))
	_, remove, err := cache.Scratch()
	must(err)
	must(remove())
	if left, _ := filepath.Glob(filepath.Join(temp, "*")); !slices.Equal(left, []string{foreign, used}) {
		t.Errorf("got %v, want %s and %s", left, foreign, used)
	}
	must(removeUsed())
}
