package items

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/store"
)

// Export writes the items that match a filter, as they are at one moment. It writes nothing before the request is known to be good.
func (s *Store) Export(ctx context.Context, target Target, filter json.RawMessage, format Format, to io.Writer) error {
	if err := format.check(); err != nil {
		return err
	}
	parsed, err := parseFilter(filter)
	if err != nil {
		return err
	}
	return s.db.Read(ctx, func(tx *store.Tx) error {
		c, err := target.get(ctx, tx)
		if err != nil {
			return err
		}
		q, err := s.newScan(ctx, tx, c.ID, parsed)
		if err != nil {
			return err
		}
		defer q.release()
		each := func(visit func(row) error) error { return q.each(ctx, 0, -1, visit) }
		out := bufio.NewWriterSize(to, 64<<10)
		if format == CSV {
			err = writeCSV(out, each)
		} else {
			err = writeJSON(out, each, format == JSON)
		}
		if err != nil {
			return err
		}
		return out.Flush()
	})
}

func writeJSON(out *bufio.Writer, each func(func(row) error) error, asList bool) error {
	before, between, after, end := "", "", "\n", ""
	if asList {
		before, between, after, end = "[\n", ",\n", "", "[]\n"
	}
	err := each(func(r row) error {
		_, err := out.WriteString(before + r.body + after)
		if before = between; asList {
			end = "\n]\n"
		}
		return err
	})
	if err == nil {
		_, err = out.WriteString(end)
	}
	return err
}

// flatten visits an object's values under dotted names. Nulls are left out, like fields that are missing.
func flatten(v value, prefix string, visit func(name string, v value)) {
	for name, child := range v.ForEach {
		if child.IsObject() {
			flatten(child, prefix+name.Str+".", visit)
		} else if child.Type != gjson.Null {
			visit(prefix+name.Str, child)
		}
	}
}

func writeCSV(out *bufio.Writer, each func(func(row) error) error) error {
	names, places := []string{idField}, map[string]int{idField: 0}
	err := each(func(r row) error {
		flatten(r.item(), "", func(name string, _ value) {
			if _, known := places[name]; !known {
				places[name], names = len(names), append(names, asCell(name))
			}
		})
		if len(names) > maxColumns {
			return invalid("the items have more than %d different fields. Export them as JSON", maxColumns)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Without a byte order mark, Excel does not take the file for UTF-8.
	if _, err := out.WriteString("\ufeff"); err != nil {
		return err
	}
	table := csv.NewWriter(out)
	if err := table.Write(names); err != nil {
		return err
	}
	cells := slices.Clone(names)
	return each(func(r row) error {
		clear(cells)
		flatten(r.item(), "", func(name string, v value) {
			if cells[places[name]] = v.Raw; v.Type == gjson.String {
				cells[places[name]] = asCell(v.Str)
			}
		})
		return table.Write(cells) // It writes straight to out, which the caller flushes.
	})
}
