package upload_test

import (
	"fmt"
	"testing"

	"github.com/toolrack/toolrack/internal/source/upload"
)

func BenchmarkCheck(b *testing.B) {
	host := newHost(b, upload.Options{})
	stored(b, host, filesOf("tools/double.ts", zodTool))
	for i := 0; b.Loop(); i++ {
		stored(b, host, filesOf("tools/double.ts", fmt.Sprintf("%sglobalThis.n = %d;", zodTool, i)))
	}
}

func BenchmarkFirstCall(b *testing.B) {
	host := newHost(b, upload.Options{})
	live := host.Open(stored(b, host, filesOf("tools/double.ts", zodTool)))
	for b.Loop() {
		mustHave(b, call(b.Context(), live, `{"n": 21}`), "42")
		live.Refresh()
	}
}

func BenchmarkStoredFunction(b *testing.B) {
	host := newHost(b, upload.Options{})
	live := host.Open(stored(b, host, filesOf("tools/double.js", "function execute(input) { return { twice: input.n * 2 }; }")))
	call(b.Context(), live, `{"n": 1}`)
	for b.Loop() {
		mustHave(b, call(b.Context(), live, `{"n": 21}`), "42")
	}
}
