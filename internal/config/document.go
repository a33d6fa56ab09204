package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/textfile"
)

const (
	bom = "\uFEFF"
	// maxFileSize is modest because go-toml takes time in the square of a table's keys to find repeated ones.
	maxFileSize = 256 << 10
)

// A document is a TOML file's values together with where each is written.
type document struct {
	// text is the file without its byte order mark.
	text     []byte
	newlines []int
	root     *node
}

// A span is a range of a document's text.
type span struct{ start, end int }

// A node is a key and its value. The same table gives the same nodes however it is spelled.
type node struct {
	parent *node
	name   string
	line   int
	value  any

	children []*node
	byName   map[string]*node

	// pair is the text "key = value", and items are the strings in it when the value is an array.
	pair  span
	items []span

	// home is the table, with a header or braces, in which a further key of this table is written:
	// the node itself, or an ancestor when it is made by dotted keys. last is its latest pair there, or else its header.
	home   *node
	last   span
	inline bool
}

func parseDocument(source []byte) (*document, error) {
	if len(source) > maxFileSize {
		return nil, diag.Problem{File: FileName, Message: "the file is larger than 256KB. Keep bulk data in a file that the tool imports"}
	}
	d := &document{text: textfile.Decode(source)}
	for offset, b := range d.text {
		if b == '\n' {
			d.newlines = append(d.newlines, offset)
		}
	}
	values := map[string]any{}
	if err := toml.Unmarshal(d.text, &values); err != nil {
		return nil, d.syntaxProblem(err)
	}
	d.root = &node{value: values}
	d.root.home = d.root

	var parser unstable.Parser
	parser.Reset(d.text)
	section := d.root
	for parser.NextExpression() {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			d.addPair(section, expression)
			continue
		}
		section = d.root
		for keys := expression.Key(); keys.Next(); {
			section = d.child(section, keys.Node())
			if keys.IsLast() {
				section.home, section.last = section, spanOf(keys.Node())
			}
		}
	}
	return d, parser.Error()
}

func (d *document) syntaxProblem(err error) diag.Problem {
	problem := diag.Problem{File: FileName, Message: "not valid TOML: " + strings.TrimPrefix(err.Error(), "toml: ")}
	if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
		problem.Line, problem.Column = placed.Position()
	}
	return problem
}

func (d *document) addPair(home *node, pair *unstable.Node) {
	n := home
	for keys := pair.Key(); keys.Next(); {
		n.home, n.last = home, spanOf(pair)
		n = d.child(n, keys.Node())
	}
	n.pair = spanOf(pair)
	if pair.Value().Kind == unstable.InlineTable {
		n.home, n.inline = n, true
	}
	for members := pair.Value().Children(); members.Next(); {
		switch member := members.Node(); member.Kind {
		case unstable.KeyValue:
			d.addPair(n, member)
		case unstable.String:
			n.items = append(n.items, spanOf(member))
		}
	}
}

func (d *document) child(parent *node, key *unstable.Node) *node {
	name := string(key.Data)
	if n := parent.byName[name]; n != nil {
		return n
	}
	table, ok := parent.value.(map[string]any)
	n := &node{parent: parent, name: name, line: d.lineAt(spanOf(key).start), value: table[name]}
	if !ok {
		// A key inside a list of tables has no path of its own.
		return n
	}
	if parent.byName == nil {
		parent.byName = map[string]*node{}
	}
	parent.byName[name] = n
	parent.children = append(parent.children, n)
	return n
}

func (d *document) lineAt(offset int) int {
	before, _ := slices.BinarySearch(d.newlines, offset)
	return before + 1
}

func spanOf(n *unstable.Node) span {
	return span{int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)}
}

// get follows names down from n. It gives nil when one is missing.
func (n *node) get(names ...string) *node {
	for _, name := range names {
		if n == nil {
			break
		}
		n = n.byName[name]
	}
	return n
}

// keysFrom gives the keys that lead from an ancestor down to n, each spelled as TOML needs it.
func (n *node) keysFrom(ancestor *node) []string {
	var keys []string
	for ; n != ancestor && n.parent != nil; n = n.parent {
		key := n.name
		if !isWord(key, "_-") {
			key = quote(key)
		}
		keys = append(keys, key)
	}
	slices.Reverse(keys)
	return keys
}

// path is the node's whole dotted key.
func (n *node) path() string {
	return strings.Join(n.keysFrom(nil), ".")
}

// quote spells text as a TOML string. Go's own quoting has escapes, such as \a, that TOML lacks.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case strconv.IsPrint(r):
			quoted.WriteRune(r)
		default:
			fmt.Fprintf(&quoted, `\U%08X`, r)
		}
	}
	return `"` + quoted.String() + `"`
}

// isWord reports whether text is one or more ASCII letters, digits and characters of extra.
func isWord(text, extra string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !alphanumeric && !strings.ContainsRune(extra, r)
	})
}
