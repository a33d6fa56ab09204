package audit

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	idBytes  = 16
	idLength = 2 * idBytes
)

var lastStamp atomic.Int64

// NewID returns an id for a call that starts now. It is no secret. Ids sort by time, and a process's never go back.
func NewID() string {
	for {
		last := lastStamp.Load()
		if stamp := max(time.Now().UnixMicro(), last+1); lastStamp.CompareAndSwap(last, stamp) {
			return makeID(stamp, rand.Uint64())
		}
	}
}

func makeID(micros int64, random uint64) string {
	var id [idBytes]byte
	binary.BigEndian.PutUint64(id[:], uint64(max(micros, 0)))
	binary.BigEndian.PutUint64(id[8:], random)
	return hex.EncodeToString(id[:])
}

// firstID sorts before every id made at t or later, and after all others.
func firstID(t time.Time) string { return makeID(t.UnixMicro(), 0) }

// timeOf gives the zero time for what is not an id.
func timeOf(id string) time.Time {
	var raw [idBytes]byte
	if len(id) != idLength {
		return time.Time{}
	}
	if _, err := hex.Decode(raw[:], []byte(id)); err != nil {
		return time.Time{}
	}
	return time.UnixMicro(int64(binary.BigEndian.Uint64(raw[:]))).UTC()
}
