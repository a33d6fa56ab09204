package native

import (
	"bytes"
	"errors"
	"runtime"
	"testing"
)

func mustCall(t *testing.T, state *State, name string, args ...any) any {
	t.Helper()
	result, err := Lookup(name)(state, args)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return result
}

func TestBombIsRefusedWithoutTakingItsMemory(t *testing.T) {
	const limit = 256 << 20
	member := mustCall(t, nil, "zlib.once", "gzip", false, 1.0, nil, false, make([]byte, 1<<20), float64(limit)).([]byte)
	bomb := bytes.Repeat(member, 1024)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Lookup("zlib.once")(nil, Args{"gzip", true, 0.0, nil, false, bomb, float64(limit)})
	runtime.ReadMemStats(&after)

	if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Code != "ERR_BUFFER_TOO_LARGE" {
		t.Errorf("got the error %v, want ERR_BUFFER_TOO_LARGE", err)
	}
	if taken := after.TotalAlloc - before.TotalAlloc; taken > limit/2 {
		t.Errorf("refusing it allocated %d bytes", taken)
	}
}

func TestReleaseEndsAnUnfinishedExpansion(t *testing.T) {
	packed := mustCall(t, nil, "zlib.once", "gzip", false, 1.0, nil, false, make([]byte, 1<<20), 1e6).([]byte)
	for name, input := range map[string][]byte{"waiting for input": packed[:5], "waiting for its reader": packed} {
		t.Run(name, func(t *testing.T) {
			state := &State{}
			handle := mustCall(t, state, "zlib.open", "gzip", true).(int)
			stream := state.held[handle].(*expansion)
			mustCall(t, state, "zlib.write", float64(handle), input)
			mustCall(t, state, "zlib.read", float64(handle))
			mustCall(t, state, "handle.release", float64(handle))
			if !stream.done || len(state.held) > 0 {
				t.Errorf("its coroutine has ended: %v; values held: %d", stream.done, len(state.held))
			}
		})
	}
}
