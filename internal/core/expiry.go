package core

import (
	"maps"
	"time"
)

// mostExpiries bounds one tenant's keys in an [expiries], so that filling it refuses no other tenant's call.
const mostExpiries = 1 << 16

// expiries holds a time for each key of each tenant, and forgets the key some while after that time. Its user does the locking.
type expiries[K comparable] struct {
	times map[string]map[K]time.Time
	swept time.Time
}

// set reports false when there is no room. Making room by forgetting a live key would lift a limit or revive an approval.
func (e *expiries[K]) set(tenant string, key K, until, now time.Time) bool {
	if _, known := e.times[tenant][key]; !known {
		e.sweep(now)
		if len(e.times[tenant]) >= mostExpiries {
			return false
		}
	}
	if e.times == nil {
		e.times = map[string]map[K]time.Time{}
	}
	if e.times[tenant] == nil {
		e.times[tenant] = map[K]time.Time{}
	}
	e.times[tenant][key] = until
	return true
}

func (e *expiries[K]) sweep(now time.Time) {
	if now.Sub(e.swept) <= 10*time.Second {
		return
	}
	e.swept = now
	maps.DeleteFunc(e.times, func(_ string, times map[K]time.Time) bool {
		maps.DeleteFunc(times, func(_ K, until time.Time) bool { return until.Before(now) })
		return len(times) == 0
	})
}
