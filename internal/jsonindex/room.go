package jsonindex

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"
	"weak"

	"golang.org/x/sync/semaphore"
)

// A value takes 16 bytes in an index, and as few as 2 in its text. So large indexes take turns: together they
// hold at most sharedValues, or there is only one. Those of up to freeValues never wait.
const (
	freeValues   = 64 << 10
	sharedValues = 4 << 20
)

var room = semaphore.NewWeighted(sharedValues)

// lastTable passes a large table to the next in turn, unless it has been collected. A sync.Pool would keep one for each core.
var lastTable atomic.Pointer[weak.Pointer[[]Value]]

// grow makes room for more values, the first of which starts rest.
func (x *Index) grow(rest []byte) {
	count := len(x.Values)
	if count < freeValues {
		// Append grows a long slice by a quarter, and so copies it five times over.
		x.Values = slices.Grow(x.Values, max(count, 32))
		return
	}
	// Each value but the first follows one of these, so this is the last time that the index grows.
	most := 1
	for _, mark := range []byte(",:[{") {
		most += bytes.Count(rest, []byte{mark})
	}
	most = min(most, len(rest))
	x.giveBack()
	x.taken = int64(min(count+most, sharedValues))
	_ = room.Acquire(context.Background(), x.taken) // It fails only when its context ends.
	x.Values = append(table(count+most), x.Values...)
}

// table gives an empty one with room for count values.
func table(count int) []Value {
	if last := lastTable.Swap(nil); last != nil {
		if values := last.Value(); values != nil && cap(*values) >= count {
			return (*values)[:0]
		}
	}
	return make([]Value, 0, count)
}

func (x *Index) giveBack() {
	if x.taken > 0 {
		room.Release(x.taken)
		x.taken = 0
	}
}
