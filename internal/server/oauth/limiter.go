package oauth

import (
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/tool"
)

const maxSenders = 50_000

// A Limiter bounds how often one address does something. It counts in memory, so that a flood costs the database nothing.
type Limiter struct {
	perMinute time.Duration
	what      string

	mu sync.Mutex
	// full is the time at which each sender's allowance will be whole again.
	full map[netip.Addr]time.Time
}

// Count uses up one of the sender's turns.
func (l *Limiter) Count(r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.full == nil || len(l.full) >= maxSenders {
		l.full = map[netip.Addr]time.Time{}
	}
	from := sender(r)
	l.full[from] = time.Now().Add(min(max(time.Until(l.full[from]), 0)+time.Minute/l.perMinute, time.Minute))
}

// Check returns an error if the sender has no turn left, and then sets Retry-After.
func (l *Limiter) Check(w http.ResponseWriter, r *http.Request) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	wait := max(time.Until(l.full[sender(r)]), 0) + time.Minute/l.perMinute - time.Minute
	if wait <= 0 {
		return nil
	}
	seconds := int(wait/time.Second) + 1
	w.Header().Set("Retry-After", strconv.Itoa(seconds))
	return tool.Errorf(tool.RateLimited, "too many %s from your address. Try again in %d s", l.what, seconds)
}

// sender believes a proxy on a private address about who called it. Whoever has one IPv6 address has its whole /64.
func sender(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // Senders without an address count as one.
	address := peer.Addr().Unmap()
	if address.IsLoopback() || address.IsPrivate() || !address.IsValid() {
		hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
		if last, err := netip.ParseAddr(strings.TrimSpace(hops[strings.LastIndexByte(hops, ',')+1:])); err == nil {
			address = last.Unmap()
		}
	}
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return address
}
