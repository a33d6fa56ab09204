package items

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A cellType is a set of the ways in which a cell can be read, besides as text.
type cellType uint8

const (
	pointNumber cellType = 1 << iota
	commaNumber
	boolean
	nested
	// plainNumber is one that cannot be taken for thousands, as 1.234 and 1,234 can.
	plainNumber

	number = pointNumber | commaNumber
)

const (
	// maxDigits is what a JavaScript number holds exactly. A longer number is some kind of id.
	maxDigits  = 15
	maxColumns = 2000
	// firstColumn names the row labels that pandas and R write under an empty header.
	firstColumn = "_row"
	// formulaStarts make a spreadsheet run a cell. An apostrophe before one keeps it text.
	formulaStarts = "=+-@\t\r"
)

var numberPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-?(0|[1-9][0-9]*)(?:([.,])([0-9]+)([eE][+-][0-9]{1,2})?)?$`)
})

func typeOf(cell string) cellType {
	switch cell = strings.TrimSpace(cell); {
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		return boolean
	case (cell[0] == '[' || cell[0] == '{') && json.Valid([]byte(cell)):
		return nested
	}
	parts := numberPattern().FindStringSubmatch(cell)
	if parts == nil || parts[2] == "" && len(parts[1]) > maxDigits {
		return 0
	}
	if parts[2] == "" {
		return number
	}
	t := pointNumber
	if parts[2] == "," {
		t = commaNumber
	}
	if len(parts[3]) != 3 || len(parts[1]) > 3 || parts[1] == "0" || parts[4] != "" {
		t |= plainNumber
	}
	return t
}

// A column is a field of the items, or with children an object that dotted names make.
type column struct {
	name     string
	children []*column
	// at is its place in a row.
	at int
	// spaced is set when a space follows the delimiter in the header, and so in the rows.
	spaced bool
	// used is set once it has a cell that is not empty.
	used bool
	// types is what all of its cells can be, and seen what any can.
	types, seen cellType
	// fraction is the first cell with a separator in its number, and text the first that made it text.
	fraction, text csvRow
}

// A table turns rows into items.
type table struct {
	root column
	// columns has nil where the header has no name.
	columns   []*column
	header    csvRow
	delimiter rune
	decimal   string
	// recoded is the first line that was not UTF-8.
	recoded int
	// unnamed is set if the first column was given a name, for want of one.
	unnamed bool
}

func newTable(header csvRow, delimiter rune, options CSVOptions) (*table, error) {
	if !slices.Contains([]string{"", ".", ","}, options.Decimal) {
		return nil, invalid(`decimal: expected "." or ",", not %.10q`, options.Decimal)
	}
	if len(header.cells) > maxColumns {
		return nil, invalid("%s: more than %d columns", lineName(header.line), maxColumns)
	}
	t := &table{columns: make([]*column, len(header.cells)), header: header, delimiter: delimiter, decimal: options.Decimal}
	if header.recoded {
		t.recoded = header.line
	}
	if t.unnamed = strings.TrimSpace(header.cells[0]) == ""; t.unnamed {
		header.cells[0] = firstColumn
	}
	for i, name := range header.cells {
		spaced := strings.HasPrefix(name, " ")
		name = asText(strings.TrimSpace(name))
		if header.cells[i] = name; name == "" {
			continue
		}
		parts := strings.Split(name, ".")
		if slices.ContainsFunc(parts, func(part string) bool { return part == "" || part != strings.TrimSpace(part) }) {
			parts = []string{name} // "No." and "Approx. size" are not paths.
		}
		c := t.root.add(parts)
		if c == nil {
			return nil, invalid("%s: the column %.80q clashes with another. Give each a name of its own", lineName(header.line), name)
		}
		if t.columns[i], c.at, c.spaced = c, i, spaced; name != idField && !slices.Contains(options.Text, name) {
			c.types = number | boolean | nested
		}
	}
	for _, name := range options.Text {
		if !slices.Contains(header.cells, name) {
			return nil, invalid("text: %s has no column %.80q", lineName(header.line), name)
		}
	}
	return t, nil
}

// add gives nil if the place is taken.
func (c *column) add(parts []string) *column {
	at := slices.IndexFunc(c.children, func(child *column) bool { return child.name == parts[0] })
	if at >= 0 && (len(parts) == 1 || c.children[at].children == nil) {
		return nil
	}
	if at < 0 {
		at, c.children = len(c.children), append(c.children, &column{name: parts[0]})
	}
	if len(parts) == 1 {
		return c.children[at]
	}
	return c.children[at].add(parts[1:])
}

// observe checks a row, and narrows the types of the columns.
func (t *table) observe(r csvRow) error {
	if r.recoded && t.recoded == 0 {
		t.recoded = r.line
	}
	if len(r.cells) < len(t.columns) && t.columns[len(r.cells)] != nil {
		return invalid("%s has %d cells, and the header on %s has %d", lineName(r.line), len(r.cells), lineName(t.header.line), len(t.columns))
	}
	for i, cell := range r.cells {
		if strings.TrimSpace(cell) == "" {
			continue
		}
		if i >= len(t.columns) || t.columns[i] == nil {
			return invalid("%s: cell %d, %.40q, has no column name on %s", lineName(r.line), i+1, cell, lineName(t.header.line))
		}
		c := t.columns[i]
		c.used = true
		if c.types == 0 && c.text.line == 0 {
			continue
		}
		found := typeOf(cell)
		if c.fraction.line == 0 && found&number != 0 && found&number != number {
			c.fraction = r
		}
		if c.types &= found; c.types == 0 && c.text.line == 0 {
			c.text = r
		}
		c.seen |= found
	}
	return nil
}

// separator gives the decimal separator of a column of fractions, and "" for any other.
func (c *column) separator() string {
	if c == nil {
		return ""
	}
	return map[cellType]string{pointNumber: ".", commaNumber: ","}[c.types&number]
}

// decide settles which columns hold fractions, and says what in the file is not what it might seem.
func (t *table) decide() (notes []string, err error) {
	notes = []string{}
	if t.recoded > 0 {
		notes = append(notes, encodingNote(t.recoded))
	}
	if t.unnamed && t.columns[0].used {
		notes = append(notes, "the first column has no name, and was imported as "+firstColumn)
	}
	uses := func(separator string) bool {
		return slices.ContainsFunc(t.columns, func(c *column) bool { return c.separator() == separator })
	}
	mixed := uses(".") && uses(",")
	for i, c := range t.columns {
		if c == nil {
			continue
		}
		name, separator := t.header.cells[i], c.separator()
		switch {
		case c.types == 0 && c.seen&number != 0:
			notes = append(notes, fmt.Sprintf("%.80q was read as text, because of %.40q on %s", name, c.text.cells[i], lineName(c.text.line)))
		case separator == "" || separator == t.decimal:
		case t.decimal == "" && separator == "." && t.delimiter == ',':
		case t.decimal == "" && !mixed && c.seen&plainNumber == 0 && (separator == "," || t.delimiter == ';'):
			return nil, invalid("%s: %q in the column %.80q may be a fraction or thousands. Give the option decimal as %q to read a fraction, or name the column in the option text",
				lineName(c.fraction.line), c.fraction.cells[i], name, separator)
		case t.decimal != "" || mixed || t.delimiter == ',':
			// A file has one decimal separator, so the other marks a list or a version. Text loses nothing.
			c.types = 0
			notes = append(notes, fmt.Sprintf("%.80q was read as text, because of %.40q on %s. If that is a fraction, give the option decimal as %q",
				name, c.fraction.cells[i], lineName(c.fraction.line), separator))
		}
	}
	return notes, nil
}

// write adds the column's JSON, and reports whether it had a cell that is not empty.
func (c *column) write(out *bytes.Buffer, cells []string) bool {
	if c.children == nil {
		if c.at >= len(cells) || strings.TrimSpace(cells[c.at]) == "" {
			return false
		}
		switch cell := strings.TrimSpace(cells[c.at]); {
		case c.types&number != 0:
			out.WriteString(strings.Replace(cell, ",", ".", 1))
		case c.types == boolean:
			out.WriteString(strings.ToLower(cell))
		case c.types == nested:
			out.WriteString(cell)
		case c.spaced:
			out.WriteString(quote(asText(cell)))
		default:
			out.WriteString(quote(asText(cells[c.at])))
		}
		return true
	}
	before := "{"
	for _, child := range c.children {
		mark := out.Len()
		out.WriteString(before + quote(child.name) + ":")
		if child.write(out, cells) {
			before = ","
		} else {
			out.Truncate(mark)
		}
	}
	out.WriteByte('}')
	return before == ","
}

func isFormula(text string) bool {
	text = strings.TrimLeft(text, "'")
	return text != "" && strings.ContainsRune(formulaStarts, rune(text[0]))
}

// asCell keeps a spreadsheet from running text, and asText undoes that.
func asCell(text string) string {
	if isFormula(text) {
		return "'" + text
	}
	return text
}

func asText(cell string) string {
	if isFormula(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}
