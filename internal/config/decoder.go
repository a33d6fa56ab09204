package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/diag"
)

// A decoder reads typed values from a document, and collects what is wrong with them so that one run reports it all.
// A nil node is a key that the file leaves out, and reads as the zero value.
type decoder struct {
	doc      *document
	problems []diag.Problem
}

func (d *decoder) report(line int, message string) {
	d.problems = append(d.problems, diag.Problem{File: FileName, Line: line, Message: message})
}

func (d *decoder) fail(n *node, format string, args ...any) {
	d.report(n.line, n.path()+": "+fmt.Sprintf(format, args...))
}

// wrongType leaves the value out of its message, as it may be a credential in the wrong place.
func (d *decoder) wrongType(n *node, expected string) {
	d.fail(n, "expected %s, but found %s", expected, describe(n.value))
}

func describe(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case int64, float64:
		return "a number"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	default:
		return "a date or time"
	}
}

func (d *decoder) isTable(n *node) bool {
	if n == nil {
		return false
	}
	_, ok := n.value.(map[string]any)
	if !ok {
		d.wrongType(n, "a table, ["+n.path()+"]")
	}
	return ok
}

// table gives the entries of a table whose keys the user chooses.
func (d *decoder) table(n *node) []*node {
	if !d.isTable(n) {
		return nil
	}
	return n.children
}

// onlyKeys checks a table whose keys are fixed, and reports whether n is a table.
func (d *decoder) onlyKeys(n *node, known ...string) bool {
	if !d.isTable(n) {
		return false
	}
	for _, entry := range n.children {
		if !slices.Contains(known, entry.name) {
			d.report(entry.line, fmt.Sprintf("unknown key %s. %s", entry.path(), advise(entry.name, known)))
		}
	}
	return true
}

func (d *decoder) boolean(n *node) bool {
	if n == nil {
		return false
	}
	value, ok := n.value.(bool)
	if !ok {
		d.wrongType(n, "true or false")
	}
	return value
}

// scalar reads a string that stands for a quantity.
func scalar[T any](d *decoder, n *node, hint string, parse func(string) (T, bool)) (value T) {
	if n == nil {
		return value
	}
	text, ok := n.value.(string)
	if !ok {
		d.wrongType(n, hint)
	} else if value, ok = parse(strings.TrimSpace(text)); !ok {
		d.fail(n, "expected %s, but found %q", hint, text)
	}
	return value
}

// list reads a list of strings, each as parse gives it back. An empty list is not nil.
func (d *decoder) list(n *node, example string, parse func(string) (string, error)) []string {
	if n == nil {
		return nil
	}
	items, ok := n.value.([]any)
	if !ok {
		d.wrongType(n, "a list such as "+example)
		return nil
	}
	values := make([]string, 0, len(items))
	for i, item := range items {
		text, ok := item.(string)
		if !ok {
			d.fail(n, "expected a list of strings such as %s, but item %d is %s", example, i+1, describe(item))
			break
		}
		value, err := parse(text)
		if err != nil {
			d.report(d.doc.lineAt(n.items[i].start), n.path()+": "+err.Error())
		}
		values = append(values, value)
	}
	return values
}

func isEmptyList(n *node) bool {
	items, ok := n.value.([]any)
	return ok && len(items) == 0
}

// advise says what to write in place of an unknown key.
func advise(key string, known []string) string {
	switch {
	case key == "include":
		return "It belongs at the top of the file, before any [table], or in [toolsets.NAME]"
	case slices.Contains(GrantKinds(), key):
		return "It belongs in [allow], or in a toolset's allow"
	case slices.Contains(limitKeys, key):
		return "It belongs in [limits], or in a tool's or toolset's limits"
	case key == "rate" || key == "approval" || key == "idempotent" || key == "read_only":
		return "It belongs in [tools.NAME]"
	}
	if name := nearest(key, known); name != "" {
		return fmt.Sprintf("Did you mean %s?", name)
	}
	return "The keys here are " + strings.Join(known, ", ")
}

// nearest gives the name that word most resembles, or "" when it resembles none.
func nearest(word string, names []string) string {
	word = strings.ToLower(word)
	best := slices.MinFunc(names, func(a, b string) int { return editDistance(word, a) - editDistance(word, b) })
	if editDistance(word, best) <= (len(best)+1)/2 {
		return best
	}
	for _, name := range names {
		if strings.Contains(word, name) || len(word) > 1 && strings.HasPrefix(name, word) {
			return name
		}
	}
	return ""
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
