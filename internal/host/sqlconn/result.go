package sqlconn

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

const maxSafeInteger = 1<<53 - 1

// A Result is what a statement gave. It is written as JSON while its rows arrive.
type Result struct {
	maxRows, maxBytes int

	columns []string
	keys    [][]byte
	// rows is the JSON of the rows, and exact that of the values for which JSON has no form.
	rows, exact []byte
	count       int
	// column is being written; within is the path to a place inside its value.
	column int
	within []any

	changed  int64
	insertID int64
}

func newResult(settings Settings) *Result {
	return &Result{maxRows: settings.Rows, maxBytes: settings.Bytes, rows: make([]byte, 0, 256)}
}

// JSON returns {rows, count, insertId?, exact?}. Rows are objects. Each entry of exact is [kind, text, ...path]:
// a bigint, a number that is not finite or bytes in base64, and its place in rows.
func (r *Result) JSON() []byte {
	count := r.changed
	if len(r.columns) > 0 {
		count = int64(r.count)
	}
	out := make([]byte, 0, len(r.rows)+len(r.exact)+64)
	out = append(append(out, `{"rows":[`...), r.rows...)
	out = strconv.AppendInt(append(out, `],"count":`...), count, 10)
	if r.insertID != 0 {
		out = fmt.Appendf(out, `,"insertId":"%d"`, uint64(r.insertID))
	}
	if len(r.exact) > 0 {
		out = fmt.Appendf(out, `,"exact":[%s]`, r.exact[1:])
	}
	return append(out, '}')
}

func (r *Result) setColumns(names []string) {
	r.columns, r.keys = names, make([][]byte, len(names))
	for i, name := range names {
		r.keys[i] = append(appendString(nil, name), ':')
	}
}

// addRow calls cell for each column, to write one value.
func (r *Result) addRow(cell func(column int)) error {
	if r.count == r.maxRows {
		return &Error{Code: "ERR_SQL_LIMIT", Message: fmt.Sprintf(
			"the result has more than %d rows. Narrow the query or add a LIMIT, or raise rows in the connection's table in toolrack.toml", r.maxRows)}
	}
	if r.count > 0 {
		r.raw(",")
	} else if err := r.checkColumns(); err != nil {
		return err
	}
	r.raw("{")
	for r.column = 0; r.column < len(r.keys); r.column++ {
		if r.column > 0 {
			r.raw(",")
		}
		r.rows = append(r.rows, r.keys[r.column]...)
		cell(r.column)
		if r.full() {
			return tooLarge(r.maxBytes)
		}
	}
	r.raw("}")
	r.count++
	return nil
}

func (r *Result) full() bool { return len(r.rows)+len(r.exact) > r.maxBytes }

func (r *Result) checkColumns() error {
	names := slices.Sorted(slices.Values(r.columns))
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return refused("two columns are named %q, and a row can hold only one. Rename one with AS", names[i])
		}
	}
	return nil
}

func tooLarge(limit int) error {
	return &Error{Code: "ERR_SQL_LIMIT", Message: fmt.Sprintf(
		"the result is larger than %d bytes. Select less, or raise size in the connection's table in toolrack.toml", limit)}
}

func appendString(out []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(out, '"'), text...), '"')
	}
	quoted, _ := json.Marshal(text) // a string always has a form
	return append(out, quoted...)
}

func (r *Result) raw(text string)  { r.rows = append(r.rows, text...) }
func (r *Result) text(text string) { r.rows = appendString(r.rows, text) }

// note records the true value of the place that is being written.
func (r *Result) note(kind, text string) {
	if !r.full() {
		entry, _ := json.Marshal(append([]any{kind, text, r.count, r.columns[r.column]}, r.within...)) // only text and integers
		r.exact = append(append(r.exact, ','), entry...)
	}
}

func (r *Result) bytes(data []byte) {
	r.raw("null")
	r.note("bytes", base64.StdEncoding.EncodeToString(data))
}

func isSafe(digits string) bool {
	n, err := strconv.ParseInt(digits, 10, 64)
	return err == nil && -maxSafeInteger <= n && n <= maxSafeInteger
}

func (r *Result) integer(digits string) {
	if isSafe(digits) {
		r.raw(digits)
		return
	}
	r.raw("null")
	r.note("bigint", digits)
}

func (r *Result) float(number float64, bits int) {
	text := strconv.FormatFloat(number, 'g', -1, bits)
	if math.IsNaN(number) || math.IsInf(number, 0) {
		r.raw("null")
		r.note("number", strings.Replace(text, "Inf", "Infinity", 1))
		return
	}
	r.raw(text)
}

// document writes a JSON value, and notes the integers in it that JavaScript would round.
func (r *Result) document(text []byte) {
	if !json.Valid(text) {
		r.text(string(text))
		return
	}
	r.rows = append(r.rows, text...)
	digits := 0
	for _, b := range text {
		if b < '0' || b > '9' {
			digits = 0
		} else if digits++; digits == len("9007199254740993") {
			r.noteIntegers(jsonvalue.Decode(text))
			return
		}
	}
}

func (r *Result) noteIntegers(value any) {
	switch value := value.(type) {
	case json.Number:
		if digits := string(value); !strings.ContainsAny(digits, ".eE") && !isSafe(digits) {
			r.note("bigint", digits)
		}
	case []any:
		for i, item := range value {
			r.inside(i, func() { r.noteIntegers(item) })
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			r.inside(key, func() { r.noteIntegers(value[key]) })
		}
	}
}

func (r *Result) inside(key any, write func()) {
	r.within = append(r.within, key)
	write()
	r.within = r.within[:len(r.within)-1]
}
