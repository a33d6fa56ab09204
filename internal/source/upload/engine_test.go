package upload_test

import (
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/upload"
)

func TestAnUploadGetsV8ForItsCodeOrAfterALimit(t *testing.T) {
	t.Setenv("TOOLRACK_ENGINE", "")
	host := newHost(t, upload.Options{})
	wasm := stored(t, host, filesOf("tools/t.js", source("", "return typeof WebAssembly.Module;")))
	if got := call(t.Context(), host.Open(wasm), "{}"); !strings.Contains(got, "function") || wasm.Summary.Limits.MemoryBytes != 512<<20 {
		t.Errorf("got %s, with the limits %+v", got, wasm.Summary.Limits)
	}

	// The folder's name makes the code new, so that it has no history in the cache.
	capped := newHost(t, upload.Options{Limits: config.Limits{Memory: 300 << 20}})
	live := capped.Open(stored(t, capped, filesOf("tools/t.js", source("",
		"for (const all = [String.raw`"+t.TempDir()+"`]; ; ) all.push(new Uint8Array(8 << 20).fill(1));"))))
	for _, want := range []string{"256 MB", "300 MB"} {
		if got := call(t.Context(), live, "{}"); !strings.Contains(got, want) {
			t.Errorf("got %s, want the limit of %s", got, want)
		}
	}
}
