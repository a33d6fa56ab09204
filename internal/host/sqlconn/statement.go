package sqlconn

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Statement is a template: its Values stand between the pieces of its Text.
type Statement struct {
	Text   []string `json:"text"`
	Values []Value  `json:"values"`
}

// A Value is what a tool put into a template.
type Value struct {
	// Kind is null, boolean, number, text, time (RFC 3339), bytes, array, list or name.
	Kind  string  `json:"kind"`
	Text  string  `json:"text,omitempty"`
	Bytes []byte  `json:"bytes,omitempty"`
	Items []Value `json:"items,omitempty"`
}

// A dialect is what differs between the databases before a statement is sent.
type dialect struct {
	connect     func(context.Context, DB) (conn, error)
	placeholder func(position int) string
	quote       string
	// inNothing and notInNothing replace "in" and "not in" with an empty list.
	inNothing, notInNothing string
	// commits are the verbs that would end a transaction.
	commits []string
}

// A query is a statement in a dialect.
type query struct {
	text, verb string
	values     []Value
}

// returns says whether the query may be a change that gives rows.
func (q *query) returns() bool { return strings.Contains(strings.ToLower(q.text), "returning") }

// The verbs leave out all that steer a session or a transaction, or name a file.
var (
	readingVerbs = []string{"SELECT", "WITH", "VALUES", "TABLE", "SHOW", "EXPLAIN", "DESCRIBE", "DESC"}
	rowVerbs     = []string{"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"}
	schemaVerbs  = []string{"CREATE", "ALTER", "DROP", "TRUNCATE", "RENAME", "COMMENT", "REFRESH", "ANALYZE", "CALL", "GRANT", "REVOKE"}
)

const maxValues = 32766

var endsWithIn = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(not\s+)?in\s*$`) })

func (d *dialect) compile(statement Statement, write bool) (*query, error) {
	if len(statement.Text) != len(statement.Values)+1 {
		return nil, refused("a statement has one more piece of text than it has values")
	}
	q := &query{}
	var text strings.Builder
	for i, value := range statement.Values {
		if err := d.place(q, &text, statement.Text[i], value); err != nil {
			return nil, err
		}
	}
	text.WriteString(statement.Text[len(statement.Values)])
	q.text = text.String()
	q.verb = verbOf(q.text)
	switch changes := slices.Contains(rowVerbs, q.verb) || slices.Contains(schemaVerbs, q.verb); {
	case len(q.values) > maxValues:
		return nil, refused("a statement takes up to %d values, and this one has %d. Send them in batches", maxValues, len(q.values))
	case strings.ContainsRune(q.text, 0):
		return nil, refused("the text of a statement cannot hold a NUL character")
	case changes && !write:
		return nil, errReadOnly
	case changes || slices.Contains(readingVerbs, q.verb):
		return q, nil
	case q.verb == "":
		return nil, refused("a statement must start with a word such as SELECT, after plain comments at most")
	}
	return nil, refused("%.20s statements are not run: connections are shared, and reach no files. For a transaction, use transaction()", q.verb)
}

// place writes a piece of text and the value that follows it.
func (d *dialect) place(q *query, text *strings.Builder, before string, value Value) error {
	if value.Kind == "list" && len(value.Items) == 0 {
		in := endsWithIn().FindStringSubmatchIndex(before)
		if in == nil {
			return refused("an empty list can stand only after IN or NOT IN")
		}
		text.WriteString(before[:in[0]])
		if negated := in[2] >= 0; negated {
			text.WriteString(d.notInNothing)
		} else {
			text.WriteString(d.inNothing)
		}
		return nil
	}
	text.WriteString(before)
	switch value.Kind {
	case "name":
		if value.Text == "" {
			return refused("an identifier cannot be empty")
		}
		text.WriteString(d.quote + strings.ReplaceAll(value.Text, d.quote, d.quote+d.quote) + d.quote)
	case "list":
		separator := "("
		for _, item := range value.Items {
			if err := d.place(q, text, separator, item); err != nil {
				return err
			}
			separator = ", "
		}
		text.WriteString(")")
	default:
		q.values = append(q.values, value)
		text.WriteString(d.placeholder(len(q.values)))
	}
	return nil
}

// verbOf gives a statement's first word in capitals. It passes over only those comments that all the databases end
// at the same place and none of them runs, and gives "" at any other.
func verbOf(text string) string {
	for {
		text = strings.TrimLeft(text, " \t\r\n(")
		var comment string
		switch {
		case strings.HasPrefix(text, "--"):
			comment, text, _ = strings.Cut(text, "\n")
			if strings.Contains(strings.TrimSuffix(comment, "\r"), "\r") {
				return ""
			}
		case strings.HasPrefix(text, "/*"):
			comment, text, _ = strings.Cut(text[len("/*"):], "*/")
			if strings.Contains(comment+"*", "/*") || strings.HasPrefix(strings.TrimPrefix(comment, "M"), "!") {
				return ""
			}
		default:
			rest := strings.TrimLeftFunc(text, func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' })
			return strings.ToUpper(text[:len(text)-len(rest)])
		}
	}
}

func questionMark(int) string { return "?" }

func unbindable(value Value) error {
	if value.Kind == "array" {
		return refused("only PostgreSQL has arrays. Use list(values) after IN, or json(values) for JSON")
	}
	return refused("this database cannot take the %.20s %.40s", value.Kind, value.Text)
}

func miscounted(placeholders, values int) error {
	return refused("the statement has %d places for its %d values. Write each as ${value}, outside quotes and comments", placeholders, values)
}

// plain gives a value as nil, int64, float64, string or []byte. An integer past 64 bits stays text, to keep its digits.
func (v Value) plain() (any, error) {
	switch v.Kind {
	case "null":
		return nil, nil
	case "text", "time":
		return v.Text, nil
	case "bytes":
		return append([]byte{}, v.Bytes...), nil
	case "boolean":
		if v.Text == "true" {
			return int64(1), nil
		}
		return int64(0), nil
	case "number":
		if integer, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return integer, nil
		} else if strings.Trim(v.Text, "-0123456789") == "" {
			return v.Text, nil
		}
		if number, err := strconv.ParseFloat(v.Text, 64); err == nil && !math.IsNaN(number) {
			return number, nil
		}
	}
	return nil, unbindable(v)
}
