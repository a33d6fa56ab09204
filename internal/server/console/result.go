package console

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"regexp"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	maxRows    = 200
	maxColumns = 30
	maxCell    = 500
)

// An exhibit is a piece of application data, or an attachment. One of its last four fields is set.
type exhibit struct {
	Name     string
	Table    *table
	Image    template.URL
	Download template.URL
	JSON     json.RawMessage
}

type table struct {
	Columns []string
	Rows    [][]string
	// Total counts the rows that are not shown too.
	Total int
}

// showResult lays out what a result has for people alone.
func showResult(result *tool.Result) (exhibits []exhibit) {
	if len(result.Data) > 0 {
		exhibits = exhibitsOf(result.Data)
	}
	for _, file := range result.Attachments {
		content := ";base64," + base64.StdEncoding.EncodeToString(file.Data)
		e := exhibit{Name: cmp.Or(file.Name, file.MediaType), Image: imageAt("data:" + file.MediaType + content)}
		if e.Image == "" {
			// Whatever its type, a browser then saves it and does not open it.
			e.Download = template.URL("data:application/octet-stream" + content)
		}
		exhibits = append(exhibits, e)
	}
	return exhibits
}

// exhibitsOf looks for a table or an image in the data itself, and then in each of its members.
func exhibitsOf(data json.RawMessage) (exhibits []exhibit) {
	const name = "Application data"
	if e, ok := exhibitOf(name, data); ok {
		return []exhibit{e}
	}
	rest := map[string]json.RawMessage{}
	for _, m := range members(data) {
		if e, ok := exhibitOf(m.name, m.value); ok {
			exhibits = append(exhibits, e)
		} else {
			rest[m.name] = m.value
		}
	}
	if len(exhibits) > 0 {
		if len(rest) == 0 {
			return exhibits
		}
		data = []byte(jsonvalue.Compact(rest))
	}
	return append(exhibits, exhibit{Name: name, JSON: data})
}

func exhibitOf(name string, value json.RawMessage) (exhibit, bool) {
	e := exhibit{Name: name, Table: tableOf(value), Image: imageAt(plain(value))}
	var file struct{ MediaType, MimeType, Data string }
	if json.Unmarshal(value, &file) == nil && file.Data != "" {
		e.Image = imageAt("data:" + cmp.Or(file.MediaType, file.MimeType) + ";base64," + file.Data)
	}
	return e, e.Table != nil || e.Image != ""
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

// tableOf gives nil unless the value is a list of objects.
func tableOf(value json.RawMessage) *table {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil || slices.ContainsFunc(items, func(item json.RawMessage) bool { return item[0] != '{' }) {
		return nil
	}
	t := &table{Total: len(items)}
	for _, item := range items[:min(len(items), maxRows)] {
		row := make([]string, maxColumns)
		for _, m := range members(item) {
			column := slices.Index(t.Columns, m.name)
			if column < 0 {
				column, t.Columns = len(t.Columns), append(t.Columns, m.name)
			}
			if column == maxColumns {
				return nil
			}
			row[column] = truncate.Runes(plain(m.value), maxCell, "…")
		}
		t.Rows = append(t.Rows, row)
	}
	if len(t.Columns) == 0 {
		return nil
	}
	for i, row := range t.Rows {
		t.Rows[i] = row[:len(t.Columns)]
	}
	return t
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
