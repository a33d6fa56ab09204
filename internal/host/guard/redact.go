package guard

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

const redacted = "[redacted]"

// A filter replaces what its needles find.
type filter []rule

type rule struct {
	needle
	replacement string
}

func (g *Guard) outwardFilter() (f filter) {
	for _, s := range g.secrets {
		for _, n := range slices.Concat(needlesFor(s.value), s.placeholders()) {
			f = append(f, rule{n, redacted})
		}
	}
	return f
}

// Redact returns text, which is bound for a caller or a log, without the values and placeholders of secrets.
// JSON stays valid. text is not changed.
func (g *Guard) Redact(text []byte) []byte {
	if len(g.secrets) == 0 {
		return text
	}
	return g.outward().apply(text)
}

type span struct {
	start, end  int
	replacement string
}

// scan returns the matches from an offset on, in order and with those that overlap as one, and where the first unfinished one starts.
func (f filter) scan(text []byte, from int, more bool) (spans []span, settled int) {
	settled = len(text)
	for _, r := range f {
		start, end := r.find(text, from, more)
		for ; end >= 0; start, end = r.find(text, end, more) {
			spans = append(spans, span{start, end, r.replacement})
		}
		settled = min(settled, start)
	}
	slices.SortFunc(spans, func(a, b span) int {
		if a.start == b.start {
			return b.end - a.end
		}
		return a.start - b.start
	})
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged, settled
}

func replace(text []byte, spans []span) []byte {
	if len(spans) == 0 {
		return text
	}
	out, done := make([]byte, 0, len(text)), 0
	for _, s := range spans {
		out = append(append(out, text[done:s.start]...), s.replacement...)
		done = s.end
	}
	return append(out, text[done:]...)
}

func (f filter) apply(text []byte) []byte {
	spans, _ := f.scan(text, 0, false)
	return f.replaceWhole(text, spans)
}

// replaceWhole replaces the matches in a complete text, which stays JSON if it was.
func (f filter) replaceWhole(text []byte, spans []span) []byte {
	if len(spans) > 0 && json.Valid(text) {
		spans = f.wholeTokens(text, spans)
	}
	return replace(text, spans)
}

// applyString is for text that is not expected to be JSON, so that digits alone are not taken for a number.
func (f filter) applyString(text string) string {
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		return string(f.apply([]byte(text)))
	}
	spans, _ := f.scan([]byte(text), 0, false)
	return string(replace([]byte(text), spans))
}

// wholeTokens turns matches in valid JSON into replacements of whole values, so that no escape or number is cut.
func (f filter) wholeTokens(text []byte, matches []span) (spans []span) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	// starts holds where each open array or object begins.
	var starts []int
	for len(matches) > 0 {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n,:"))
		token, err := decoder.Token()
		if err != nil {
			break
		}
		end := int(decoder.InputOffset())
		switch token {
		case json.Delim('{'), json.Delim('['):
			starts = append(starts, start)
			continue
		case json.Delim('}'), json.Delim(']'):
			start, starts = starts[len(starts)-1], starts[:len(starts)-1]
		}
		// A match belongs to the smallest value that holds all of it.
		inside := 0
		for inside < len(matches) && matches[inside].start >= start && matches[inside].end <= end {
			inside++
		}
		if inside == 0 {
			continue
		}
		replacement := matches[0].replacement
		matches = matches[inside:]
		if value, isString := token.(string); isString {
			replacement = f.applyString(value)
			if replacement == value {
				// What matched took in a quote or part of an escape.
				found, _ := f.scan(text[start:end], 0, false)
				replacement = string(replace(text[start:end], found))
			}
		}
		for len(spans) > 0 && spans[len(spans)-1].start >= start {
			spans = spans[:len(spans)-1]
		}
		if _, isNumber := token.(json.Number); !isNumber || !json.Valid([]byte(replacement)) {
			replacement = `"` + escapeJSON(replacement) + `"`
		}
		spans = append(spans, span{start, end, replacement})
	}
	if len(matches) > 0 {
		return []span{{0, len(text), `"` + matches[0].replacement + `"`}}
	}
	return spans
}

// settle moves a cut back until it splits no match, finished or not, and returns the matches before it.
func (f filter) settle(text []byte, from, cut int, more bool) ([]span, int) {
	spans, settled := f.scan(text, from, more)
	cut = min(cut, settled)
	for len(spans) > 0 && spans[len(spans)-1].end > cut {
		cut, spans = min(cut, spans[len(spans)-1].start), spans[:len(spans)-1]
	}
	return spans, cut
}
