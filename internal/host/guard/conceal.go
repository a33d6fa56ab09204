package guard

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// HidesSecrets reports whether the tool holds any placeholder. If not, nothing needs to be swapped or concealed.
func (g *Guard) HidesSecrets() bool { return len(g.hidden) > 0 }

// inwardFilter puts the placeholder back, so that a link to the next page, with the key in it, still works.
func (s *secret) inwardFilter() (f filter) {
	for _, n := range needlesFor(s.value) {
		replacement := s.placeholder
		if n.filler != "" {
			replacement = fill(n.filler, n.length)
		}
		f = append(f, rule{n, replacement})
	}
	return f
}

// inwardFilter leaves short values alone: from a source that was never sent one, the same text is a coincidence.
func (g *Guard) inwardFilter() (f filter) {
	for _, s := range g.hidden {
		if !isShort(s.value) {
			f = append(f, s.inward()...)
		}
	}
	return f
}

// Conceal returns text, which is bound for the worker and is no host's answer, without the values that the tool may not see.
func (g *Guard) Conceal(text []byte) []byte { return g.NewConcealer().Whole(text) }

// ConcealString is [Guard.Conceal] for a string.
func (g *Guard) ConcealString(text string) string { return g.NewConcealer().WholeString(text) }

// A Concealer takes the values that the tool may not see out of what one source sends to the worker.
type Concealer struct {
	guard  *Guard
	filter filter
	// encoded is a secret that the source has sent in base64 or hex.
	encoded *secret
	// held is what has been kept back, after as many bytes as passed says, which show where a word began.
	held   []byte
	passed int
}

// NewConcealer returns a Concealer for a source that is no host.
func (g *Guard) NewConcealer() *Concealer { return &Concealer{guard: g, filter: g.inward()} }

// ConcealerFor returns a Concealer for a host's answer. It also knows the short values that the host may be sent.
func (g *Guard) ConcealerFor(host Endpoint) *Concealer {
	f := slices.Clip(g.inward())
	for _, s := range g.hidden {
		if !isShort(s.value) || !host.matchedBy(s.hosts) {
			continue
		}
		for _, r := range s.inward() {
			if s.inWord.Load() {
				r.bound = nil
			}
			f = append(f, r)
		}
	}
	return &Concealer{guard: g, filter: f}
}

// ExpectBasic is told an Authorization header as the tool wrote it and as it was sent. If that is Basic
// authentication, the one takes the place of the other in an answer that repeats it.
func (c *Concealer) ExpectBasic(written, sent string) {
	scheme, encoded, _ := strings.Cut(sent, " ")
	if _, own, _ := strings.Cut(written, " "); written != sent && strings.EqualFold(scheme, "Basic") && encoded != "" {
		echo := func(text, replacement string) rule { return rule{newNeedle(text, true), replacement} }
		c.filter = slices.Concat(filter{echo(encoded, own), echo(strings.TrimRight(encoded, "="), strings.TrimRight(own, "="))}, c.filter)
	}
}

// Check returns a [Denial] once [Concealer.Whole] or [Concealer.Next] has met a value among other data in base64 or hex.
// No placeholder can stand there, so what they gave would decode to other data than the source sent. what completes "may not read".
func (c *Concealer) Check(what string) error {
	s := c.encoded
	if s == nil {
		return nil
	}
	denial := &Denial{Action: "read " + what + ", which holds the secret " + s.name + " in base64 or hex", Hint: "Take the value out of that data", PerUser: s.perUser}
	if !s.perUser {
		denial.Hint += ", or set reveal = true for " + s.name + " under " + c.guard.secretsTable()
	}
	return denial
}

// standsAlone says whether an encoded word holds nothing but a match, as when a host repeats a key. Filler then spoils
// no other data. more says that the text goes on.
func standsAlone(text []byte, found span, more bool) bool {
	endsWord := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("+/-_", r) }
	after := text[found.end:]
	rest := lengthUntil(after[:min(len(after), 2)], endsWord)
	// One more character may hold the value's last bits.
	return (found.start == 0 || endsWord(rune(text[found.start-1]))) && rest <= 1 && (rest < len(after) || !more)
}

func (c *Concealer) noteEncoded(text []byte, spans []span, more bool) {
	for _, found := range spans {
		if c.encoded != nil || standsAlone(text, found, more) {
			continue
		}
		for _, s := range c.guard.hidden {
			if slices.ContainsFunc(s.inward(), func(r rule) bool {
				return r.filler != "" && r.replacement == found.replacement && r.in(text[found.start:found.end])
			}) {
				c.encoded = s
				return
			}
		}
	}
}

// Whole conceals a text that is complete.
func (c *Concealer) Whole(text []byte) []byte {
	spans, _ := c.filter.scan(text, 0, false)
	c.noteEncoded(text, spans, false)
	return c.filter.replaceWhole(text, spans)
}

// WholeString is [Concealer.Whole] for a string.
func (c *Concealer) WholeString(text string) string {
	if len(c.filter) == 0 {
		return text
	}
	return c.filter.applyString(text)
}

// Next takes a piece of a stream, and returns what can be passed on. Unless the piece is the last, it keeps back the
// word that it ends in. Were only the beginnings of secrets kept back, a sender could learn one letter by letter.
func (c *Concealer) Next(piece []byte, last bool) []byte {
	if len(c.filter) == 0 {
		return piece
	}
	text, from := slices.Concat(c.held, piece), c.passed
	cut, earliest := len(text), max(from, len(text)-c.filter.longest())
	for !last && cut > earliest && text[cut-1] > ' ' && !strings.ContainsRune(`"]}`, rune(text[cut-1])) {
		cut--
	}
	spans, cut := c.filter.settle(text, from, cut, !last)
	c.noteEncoded(text, spans, !last)
	c.passed = min(cut, lookBehind)
	c.held = bytes.Clone(text[cut-c.passed:])
	return replace(text[:cut], spans)[from:]
}

func (f filter) longest() (length int) {
	for _, r := range f {
		length = max(length, r.length)
	}
	return length
}

// CheckUnaltered is [Guard.CheckUnswapped] for a text that may also have the filler which stands for a value in base64 or hex.
func (g *Guard) CheckUnaltered(text []byte, where string) error {
	for _, s := range g.hidden {
		if !isShort(s.value) && slices.ContainsFunc(s.inward(), func(r rule) bool { return bytes.Contains(text, []byte(r.replacement)) }) {
			return s.deny(where, "Stored data held its value, and the tool read it with a stand-in. "+
				"Write only the fields that change, or set reveal = true for %s under %s", s.name, g.secretsTable())
		}
	}
	return g.CheckUnswapped(text, where)
}

// ConcealFile is [Guard.Conceal] for a whole file. A placeholder cannot be written, so a copy fails. Where
// none can stand for the value, as in base64 or a file that is not text, it returns a [Denial].
func (g *Guard) ConcealFile(path string, content []byte) ([]byte, error) {
	if !g.HidesSecrets() {
		return content, nil
	}
	isText := utf8.Valid(content)
	if err := g.checkFile(path, content, func(r rule) bool { return !isText || r.filler != "" }); err != nil {
		return nil, err
	}
	return g.Conceal(content), nil
}

// FileMargin is how much [Guard.CheckFilePiece] must see on each side of a piece, to find every value that reaches into it.
func (g *Guard) FileMargin() int { return g.inward().longest() * longestSpelling }

// CheckFilePiece returns a [Denial] if a part of a file holds a value that the tool may not see.
func (g *Guard) CheckFilePiece(path string, piece []byte) error {
	return g.checkFile(path, piece, func(rule) bool { return true })
}

func (g *Guard) checkFile(path string, content []byte, refused func(rule) bool) error {
	for _, s := range g.hidden {
		if !isShort(s.value) && slices.ContainsFunc(s.inward(), func(r rule) bool { return refused(r) && r.in(content) }) {
			return &Denial{
				Action: "read " + path + ", which holds the secret " + s.name,
				Hint:   "Copy it with copyFile, take the value out of it, or set reveal = true for " + s.name + " under " + g.secretsTable(),
			}
		}
	}
	return nil
}
