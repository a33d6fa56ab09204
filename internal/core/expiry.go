package core

import (
	"maps"
	"time"
)

// mostExpiries bounds the memory of an [expiries].
const mostExpiries = 1 << 18

// expiries holds a time for each key, and forgets the key some while after that time. Its user does the locking.
type expiries[K comparable] struct {
	times map[K]time.Time
	swept time.Time
}

// set reports false when there is no room. Making room by forgetting a live key would lift a limit or revive an approval.
func (e *expiries[K]) set(key K, until, now time.Time) bool {
	if e.times == nil {
		e.times = map[K]time.Time{}
	}
	if _, known := e.times[key]; !known {
		if now.Sub(e.swept) > 10*time.Second {
			maps.DeleteFunc(e.times, func(_ K, until time.Time) bool { return until.Before(now) })
			e.swept = now
		}
		if len(e.times) >= mostExpiries {
			return false
		}
	}
	e.times[key] = until
	return true
}
