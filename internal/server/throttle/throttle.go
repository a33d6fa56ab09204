// Package throttle bounds how often one sender does something. It counts in memory, so that a flood costs the database nothing.
package throttle

import (
	"cmp"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/tool"
)

const maxSenders = 50_000

// A Limit gives each address, or each person, some turns a minute. It is safe for concurrent use.
type Limit struct {
	PerMinute time.Duration
	// What completes "too many".
	What string
	// ByPerson counts for the caller in the request's context, since a whole office may share an address.
	ByPerson bool

	used atomic.Bool
	mu   sync.Mutex
	// full is the time at which each sender's allowance will be whole again.
	full map[string]time.Time
}

// Take uses up one of the sender's turns, or fails as [tool.RateLimited].
func (l *Limit) Take(r *http.Request) *tool.Error {
	l.used.Store(true)
	return l.turn(r, true)
}

// Check fails if [Limit.Take] would.
func (l *Limit) Check(r *http.Request) *tool.Error {
	if !l.used.Load() {
		return nil
	}
	return l.turn(r, false)
}

func (l *Limit) turn(r *http.Request, take bool) *tool.Error {
	var sender string
	if l.ByPerson {
		caller := tool.CallerFrom(r.Context())
		sender = cmp.Or(caller.Person, caller.User)
	} else {
		sender = addressOf(r).String()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	owed := max(time.Until(l.full[sender]), 0) + time.Minute/l.PerMinute
	if owed > time.Minute {
		wait := (owed - time.Minute).Truncate(time.Second) + time.Second
		failure := tool.Errorf(tool.RateLimited, "too many %s. Try again in %v", l.What, wait)
		failure.RetryAfter = wait
		return failure
	}
	if take {
		if l.full == nil || len(l.full) >= maxSenders {
			l.full = map[string]time.Time{}
		}
		l.full[sender] = time.Now().Add(owed)
	}
	return nil
}

// SetRetryAfter tells a client how long to wait, if the failure says so.
func SetRetryAfter(w http.ResponseWriter, failure *tool.Error) {
	if failure.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((failure.RetryAfter+time.Second-1)/time.Second)))
	}
}

// addressOf believes a proxy on a private address about who called it. Whoever has one IPv6 address has its whole /64.
func addressOf(r *http.Request) netip.Addr {
	address := parseAddress(r.RemoteAddr) // Senders without an address count as one.
	if address.IsLoopback() || address.IsPrivate() || !address.IsValid() {
		hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
		address = cmp.Or(parseAddress(strings.TrimSpace(hops[strings.LastIndexByte(hops, ',')+1:])), address)
	}
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return address
}

// parseAddress drops a port, which some proxies add too.
func parseAddress(text string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap()
	}
	address, _ := netip.ParseAddr(text)
	return address.Unmap()
}
