package schema

import (
	"bytes"
	"strconv"
	"strings"
	"time"
)

// safeInteger is the last integer that JavaScript tells from its neighbours.
const safeInteger = 1<<53 - 1

// Revives says whether a schema may ask for values that JSON lacks: a Date, a BigInt, a Set or a Map.
func Revives(source []byte) bool { return bytes.Contains(source, []byte(quote(scriptKeyword))) }

// Revivals tells the worker which values of a prepared input to revive, or is nil when there are none.
// It is a tree of [type, detail]. The detail of a bigint is its digits, and that of an object or array is
// the trees of its children, by key.
func (s *Schema) Revivals(input []byte) ([]byte, error) {
	p := newPass(Rules{Script: true})
	defer p.release()
	if err := p.read(input); err != nil {
		return nil, err
	}
	p.task = reviving
	if p.fit(s.root, 0, true); len(p.inserts) == 0 {
		return nil, nil
	}
	return p.writeRevivals(nil, 0), nil
}

// writeRevivals appends nothing for a value that has nothing to revive.
func (p *pass) writeRevivals(out []byte, v int32) []byte {
	if p.Values[v].Mark != revive && p.kind(v)&kindContainer == 0 {
		return out
	}
	start := len(out)
	out = append(append(append(out, `["`...), p.inserts[v]...), `",`...)
	if scriptType(p.inserts[v]) == scriptBigInt {
		return append(append(append(out, '"'), p.digits(v)...), `"]`...)
	}
	out = append(out, '{')
	empty := len(out)
	for i, child := range p.Children(v) {
		before := len(out)
		if p.kind(v) == kindObject {
			out = append(append(out, p.Raw(child-1)...), ':')
		} else {
			out = append(strconv.AppendInt(append(out, '"'), int64(i), 10), `":`...)
		}
		named := len(out)
		if out = p.writeRevivals(out, child); len(out) == named {
			out = out[:before]
		} else {
			out = append(out, ',')
		}
	}
	if len(out) == empty && p.Values[v].Mark != revive {
		return out[:start]
	}
	return append(bytes.TrimSuffix(out, []byte(",")), "}]"...)
}

// digits gives an integer, or a string that holds one, in plain digits. It is empty for anything else.
func (p *pass) digits(v int32) string {
	switch p.kind(v) {
	case kindString:
		if text := p.Text(v); isPlainInteger(text) && len(text) <= maxNumber {
			return string(text)
		}
	case kindInteger:
		if d := parseDecimal(p.Raw(v)); d.exponent <= maxNumber {
			digits := "0" + d.digits + strings.Repeat("0", int(d.exponent))
			if d.sign < 0 {
				return "-" + digits
			}
			return digits
		}
	}
	return ""
}

func (p *pass) isRevivable(n *node, v int32) bool {
	switch n.script {
	case scriptBigInt:
		return p.digits(v) != ""
	case scriptDate:
		return p.kind(v) == kindString && isDate(string(p.Text(v)))
	}
	return p.kind(v)&n.kinds&kindContainer != 0
}

// isDate takes the forms of ISO 8601 that every JavaScript engine reads alike, and no day that the calendar lacks.
func isDate(text string) bool {
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04"} {
		if _, err := time.Parse(layout, text); err == nil {
			return true
		}
	}
	return false
}

// refuseRounding records a fault for each integer that JavaScript would round, unless it is to become a BigInt.
func (p *pass) refuseRounding(n *node) {
	p.task = reviving
	p.forget()
	p.fit(n, 0, true)
	for i, value := range p.Values {
		if v := int32(i); value.Kind&kindNumber != 0 && value.Mark != revive && isRounded(p.Raw(v)) {
			p.fault(v, "%s would be rounded, since JavaScript's numbers are exact only up to %d. "+
				"Send it as a string, if the field takes one",
				p.shown(v), int64(safeInteger))
		}
	}
}
