package guard

import (
	"bytes"
	"slices"
)

// minMasked is the shortest text that is masked on a socket. Less could be a part of the protocol's own framing.
const minMasked = 8

// A Socket watches the bytes of one raw connection for secrets. Nothing is swapped in or kept back there, since the
// protocol is unknown: a changed length would break its framing, and a byte held back might be the one awaited.
// Each of its two directions is for one goroutine at a time.
type Socket struct {
	guard *Guard
	masks filter
	// sent and received are the last bytes that passed, up to overlap, for a match that two pieces share.
	sent, received []byte
	overlap        int
}

// NewSocket returns the watcher for one connection to a host.
func (g *Guard) NewSocket(host Endpoint) *Socket {
	s := &Socket{guard: g}
	if g.HidesSecrets() {
		s.overlap = LongestPlaceholder
	}
	for _, r := range g.ConcealerFor(host).filter {
		if r.length >= minMasked {
			s.masks = append(s.masks, r)
		}
		// Escapes make a text longer than its needle.
		s.overlap = max(s.overlap, 3*r.length)
	}
	return s
}

// CheckWrite returns a [Denial] if a piece that is about to be sent holds a placeholder, or completes one.
func (s *Socket) CheckWrite(piece []byte) error {
	if s.overlap == 0 {
		return nil
	}
	return s.guard.CheckUnswapped(s.extend(&s.sent, piece), "over a raw socket")
}

// Mask overwrites, in a piece that has been received, the values that the tool may not see. The length stays.
func (s *Socket) Mask(piece []byte) {
	if len(s.masks) == 0 {
		return
	}
	passed := len(s.received)
	spans, _ := s.masks.scan(s.extend(&s.received, piece), 0, false)
	for _, found := range spans {
		if found.end > passed {
			value := piece[max(found.start-passed, 0) : found.end-passed]
			copy(value, fill("redacted", len(value)))
		}
	}
}

// extend returns a tail followed by a piece, and moves the tail on.
func (s *Socket) extend(tail *[]byte, piece []byte) []byte {
	text := slices.Concat(*tail, piece)
	*tail = bytes.Clone(text[max(len(text)-s.overlap, 0):])
	return text
}
