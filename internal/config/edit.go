package config

import (
	"bytes"
	"slices"
	"strings"
)

// An insertion is text to put at an offset of a document.
type insertion struct {
	at   int
	text string
}

// withGrants gives the document's text with values added to allow.KIND in the table owner, in the manner of what is there.
// It only ever inserts, so no comment or spacing can be lost.
func (d *document) withGrants(owner *node, kind string, values []string) []byte {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = quote(value)
	}
	pair := kind + " = [" + strings.Join(quoted, ", ") + "]"

	var insertions []insertion
	switch allow := owner.get("allow"); {
	case allow.get(kind) != nil:
		insertions = d.addItems(allow.get(kind), quoted)
	case allow != nil:
		insertions = d.addKey(allow, pair)
	case owner != d.root:
		insertions = d.addKey(owner, "allow = { "+pair+" }")
	default:
		insertions = d.addSection("[allow]\n" + pair + "\n")
	}
	return d.with(insertions)
}

// with gives the document's text with insertions, which are in order, in its own kind of line break.
func (d *document) with(insertions []insertion) []byte {
	newline := "\n"
	if len(d.newlines) > 0 && bytes.HasSuffix(d.text[:d.newlines[0]], []byte("\r")) {
		newline = "\r\n"
	}
	text := slices.Clone(d.text)
	for _, insert := range slices.Backward(insertions) {
		text = slices.Insert(text, insert.at, []byte(strings.ReplaceAll(insert.text, "\n", newline))...)
	}
	return text
}

func (d *document) addSection(section string) []insertion {
	if len(d.text) > 0 {
		ending := d.text[len(bytes.TrimRight(d.text, " \t\r\n")):]
		section = strings.Repeat("\n", max(0, 2-bytes.Count(ending, []byte("\n")))) + section
	}
	return []insertion{{len(d.text), section}}
}

func (d *document) addItems(array *node, items []string) []insertion {
	closing := array.pair.end - 1
	if len(array.items) > 0 {
		return d.addMembers(array.items[len(array.items)-1], closing, items)
	}
	if d.lineAt(closing) == d.lineAt(array.pair.start) {
		return []insertion{{closing, strings.Join(items, ", ")}}
	}
	indent := d.indentAt(closing) + "  "
	return []insertion{{d.lineStart(closing), indent + strings.Join(items, ",\n"+indent) + ",\n"}}
}

// addKey adds "key = value" to a table, after the last that it has.
func (d *document) addKey(table *node, pair string) []insertion {
	home := table.home
	pair = strings.Join(append(table.keysFrom(home), pair), ".")
	if !home.inline {
		return []insertion{{d.lineEnd(table.last.end), "\n" + d.indentAt(table.last.start) + pair}}
	}
	closing := home.pair.end - 1
	if len(home.children) > 0 {
		return d.addMembers(home.last, closing, []string{pair})
	}
	if d.text[closing-1] == '{' {
		pair = " " + pair
	}
	return []insertion{{closing, pair + " "}}
}

// addMembers adds to an array or inline table, given its last member and the offset of its closing bracket.
// Where the bracket stands on a later line, each new member gets a line, and a comment stays with the member it describes.
func (d *document) addMembers(last span, closing int, members []string) []insertion {
	end := d.lineEnd(last.end)
	if closing < end {
		return []insertion{{last.end, ", " + strings.Join(members, ", ")}}
	}
	indent := "\n" + d.indentAt(last.start)
	lines := indent + strings.Join(members, ","+indent)
	offset := last.end
	for line := range bytes.Lines(d.text[last.end:closing]) {
		code, _, _ := bytes.Cut(line, []byte("#"))
		if comma := bytes.IndexByte(code, ','); comma >= 0 {
			return []insertion{{min(d.lineEnd(offset+comma), closing), lines + ","}}
		}
		offset += len(line)
	}
	return []insertion{{last.end, ","}, {end, lines}}
}

func (d *document) lineStart(offset int) int {
	return bytes.LastIndexByte(d.text[:offset], '\n') + 1
}

func (d *document) lineEnd(offset int) int {
	if length := bytes.IndexAny(d.text[offset:], "\r\n"); length >= 0 {
		return offset + length
	}
	return len(d.text)
}

func (d *document) indentAt(offset int) string {
	line := d.text[d.lineStart(offset):offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}
