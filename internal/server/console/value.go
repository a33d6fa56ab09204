package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/truncate"
)

const (
	maxRows    = 200
	maxColumns = 30
	// maxNesting is the depth past which a value is shown as its JSON.
	maxNesting = 6
	// maxParts is the most values, cells included, that one display holds.
	maxParts = 10_000
	// shortText is the longest text that a table keeps on one line.
	shortText = 48
)

// A display is a JSON value laid out for a person. The template "data" shows it.
type display struct {
	Root part
	// Raw is nil for plain text, whose JSON would add nothing.
	Raw json.RawMessage
	// Download has the whole value, if some of it is left out.
	Download template.URL
	FileName string
	Whole    bool
}

// A part is a value within a display. Its Kind says which of the other fields are set.
type part struct {
	// Kind is text, literal, empty, json, image, list, object or table.
	Kind string
	// Label is its name in the object that holds it.
	Label   string
	Text    string
	Image   template.URL
	Parts   []part
	Columns []string
	Rows    [][]part
	// Cut says what is left out.
	Cut string
}

func (p part) Short() bool { return len(p.Text) <= shortText }

func (p part) Nested() bool { return p.Parts != nil || p.Rows != nil || p.Image != "" }

// readable lays out bytes or a string, cut to what a page can hold. What is not JSON is shown as text.
func readable(value any) display {
	raw := bytes.TrimSpace(fmt.Appendf(nil, "%s", value))
	// Many tools return their JSON as a string.
	if inner := bytes.TrimSpace([]byte(plain(raw))); isCompound(inner) && json.Valid(inner) {
		raw = inner
	}
	l := layout{parts: maxParts, text: maxShown}
	d := l.display(raw)
	switch {
	case !l.cut && len(raw) <= maxShown:
	case d.Raw == nil:
		d.Download, d.FileName = downloadOf([]byte(plain(raw))), "value.txt"
	default:
		d.Download, d.FileName = downloadOf(raw), "value.json"
	}
	return d
}

// whole lays out what a person is asked to approve. Nothing is cut, scrolled away in a table or drawn as a picture.
func whole(value any) display {
	l := layout{whole: true}
	return l.display(bytes.TrimSpace(fmt.Appendf(nil, "%s", value)))
}

// A layout counts down the room that is left in one display.
type layout struct {
	whole, cut  bool
	parts, text int
}

func (l *layout) display(raw json.RawMessage) display {
	if !json.Valid(raw) {
		return display{Root: l.words("text", string(raw)), Whole: l.whole}
	}
	d := display{Root: l.part(raw, 0), Whole: l.whole}
	if isCompound(raw) {
		d.Raw = raw
	}
	return d
}

func isCompound(raw []byte) bool { return len(raw) > 0 && (raw[0] == '{' || raw[0] == '[') }

func (l *layout) part(raw json.RawMessage, depth int) part {
	l.parts--
	switch {
	case raw[0] == '"':
		return l.string(plain(raw))
	case !isCompound(raw):
		return l.words("literal", string(raw))
	case depth == maxNesting:
		return l.words("json", string(raw))
	case raw[0] == '{':
		return l.object(members(raw), depth+1)
	}
	var items []json.RawMessage
	_ = json.Unmarshal(raw, &items) // It is valid.
	if len(items) == 0 {
		return part{Kind: "empty", Text: "empty list"}
	}
	if table, ok := l.table(items, depth+1); ok {
		return table
	}
	p := part{Kind: "list"}
	p.Cut = l.each(len(items), "items", func(i int) { p.Parts = append(p.Parts, l.part(items[i], depth+1)) })
	return p
}

func (l *layout) string(text string) part {
	switch image := imageAt(text); {
	case text == "":
		return part{Kind: "empty", Text: "empty text"}
	case image != "" && !l.whole:
		return part{Kind: "image", Image: image}
	case l.whole && (strings.TrimSpace(text) != text || !isCompound([]byte(text)) && json.Valid([]byte(text))):
		// Quotes show the spaces at its ends, and that it is not the number or constant that it looks like.
		text = `"` + text + `"`
	}
	return l.words("text", text)
}

func (l *layout) words(kind, text string) part {
	if l.whole {
		return part{Kind: kind, Text: reveal(text)}
	}
	// A number is never cut, and the last row that is shown keeps its short cells.
	p := part{Kind: kind, Text: text}
	if room := max(l.text, 4*shortText); len(text) > room && kind != "literal" {
		p.Text, l.cut = truncate.Bytes(text, room, "…"), true
		p.Cut = "The first " + size(room) + " of " + size(len(text))
	}
	l.text -= len(p.Text)
	p.Text = unmask(p.Text)
	return p
}

// each adds the first of total things that there is room for, and says so if that is not all.
func (l *layout) each(total int, things string, add func(i int)) (cut string) {
	for i := range total {
		if !l.whole && i > 0 && (i == maxRows || l.parts <= 0 || l.text <= 0) {
			l.cut = true
			return fmt.Sprintf("The first %d of %d %s", i, total, things)
		}
		add(i)
	}
	return ""
}

func (l *layout) object(all []member, depth int) part {
	if len(all) == 0 {
		return part{Kind: "empty", Text: "no fields"}
	}
	var mediaType string
	for _, m := range all {
		if m.name == "mediaType" || m.name == "mimeType" {
			mediaType = plain(m.value)
		}
	}
	p := part{Kind: "object"}
	p.Cut = l.each(len(all), "fields", func(i int) {
		m, value := all[i], part{Kind: "image"}
		if m.name == "data" && m.value[0] == '"' && !l.whole {
			value.Image = imageAt("data:" + mediaType + ";base64," + plain(m.value))
		}
		if value.Image == "" {
			value = l.part(m.value, depth)
		}
		value.Label = l.words("text", m.name).Text
		p.Parts = append(p.Parts, value)
	})
	return p
}

// table takes a list of objects, or a list of lists, which has no names for its columns.
func (l *layout) table(items []json.RawMessage, depth int) (part, bool) {
	if l.whole || !isCompound(items[0]) {
		return part{}, false
	}
	var columns []string
	var rows [][]member
	for _, item := range items[:min(len(items), maxRows)] {
		row := cellsOf(item)
		if item[0] != items[0][0] || len(row) > maxColumns {
			return part{}, false
		}
		for _, cell := range row {
			if !slices.Contains(columns, cell.name) {
				columns = append(columns, cell.name)
			}
		}
		if rows = append(rows, row); len(columns) > maxColumns {
			return part{}, false
		}
	}
	if len(columns) == 0 {
		return part{}, false
	}
	p := part{Kind: "table"}
	p.Cut = l.each(len(items), "rows", func(i int) {
		cells := make([]part, len(columns))
		for _, cell := range rows[i] {
			cells[slices.Index(columns, cell.name)] = l.part(cell.value, depth)
		}
		p.Rows = append(p.Rows, cells)
	})
	if items[0][0] == '{' {
		for _, name := range columns {
			p.Columns = append(p.Columns, l.words("text", name).Text)
		}
	}
	return p, true
}

func cellsOf(row json.RawMessage) (cells []member) {
	var values []json.RawMessage
	if json.Unmarshal(row, &values) != nil {
		return members(row)
	}
	for i, value := range values[:min(len(values), maxColumns+1)] {
		cells = append(cells, member{fmt.Sprint(i), value})
	}
	return cells
}

// reveal writes out every character that takes no room on a page, or that changes how others are read.
func reveal(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && jsonvalue.Unseen(r) {
			fmt.Fprintf(&out, "<%U>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

var inlineImage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^data:image/(png|jpeg|gif|webp|avif|svg\+xml)[;,]`)
})

// imageAt takes only an image that is in its address. As an <img>, even SVG runs and loads nothing.
func imageAt(address string) template.URL {
	if !inlineImage().MatchString(address) {
		return ""
	}
	return template.URL(address)
}

type member struct {
	name  string
	value json.RawMessage
}

// members keeps an object's order, which is its author's. Anything else has none.
func members(object json.RawMessage) (all []member) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var m member
		name, _ := decoder.Token()
		if m.name, _ = name.(string); decoder.Decode(&m.value) != nil {
			return nil
		}
		all = append(all, m)
	}
	return all
}
