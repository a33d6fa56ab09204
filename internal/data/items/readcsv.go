package items

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/textfile"
)

// CSVOptions settle what a CSV file leaves open.
type CSVOptions struct {
	// Header is the line of the column names. By default it is the first that is not a title.
	Header int
	// Delimiter is one character. By default it is told from the file.
	Delimiter string
	// Decimal is "." or ",". By default it is told from the file.
	Decimal string
	// Text names the columns to keep as text, whatever they look like.
	Text []string
}

// A csvRow is a row that is not empty.
type csvRow struct {
	line  int
	cells []string
	// recoded is set if it was not UTF-8.
	recoded bool
}

func (r csvRow) filled() (count int) {
	for _, cell := range r.cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

func (r csvRow) looksLikeTotals() bool {
	for _, cell := range r.cells {
		if label := strings.ToLower(strings.Trim(cell, " :")); label != "" {
			return slices.Contains([]string{"total", "totals", "grand total", "subtotal", "sum"}, label)
		}
	}
	return false
}

// eachRow skips empty rows, and those before the line from.
func eachRow(file io.ReaderAt, size int64, delimiter rune, from int, visit func(csvRow) error) error {
	m := &meter{Reader: io.NewSectionReader(file, 0, size)}
	in := csv.NewReader(m)
	in.Comma, in.FieldsPerRecord = delimiter, -1
	for line := 0; ; m.done = in.InputOffset() {
		cells, err := in.Read()
		switch failure, malformed := errors.AsType[*csv.ParseError](err); {
		case malformed && failure.StartLine >= from:
			return invalid("%s: %v. Put a cell that has quotes inside quotes, and double them", lineName(failure.StartLine), failure.Err)
		case malformed:
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return within(lineName(line+1), err)
		}
		line, _ = in.FieldPos(0)
		if r := (csvRow{line, cells, textfile.DecodeRecord(cells)}); line >= from && r.filled() > 0 {
			if err := visit(r); err != nil {
				return err
			}
		}
	}
}

// sample gives the first rows, up to any that cannot be read.
func sample(file io.ReaderAt, size int64, delimiter rune, from int) (rows []csvRow, err error) {
	const most = 30
	err = eachRow(file, size, delimiter, from, func(r csvRow) error {
		if rows = append(rows, r); len(rows) == most {
			return errEnough
		}
		return nil
	})
	return rows, unlessEnough(err)
}

// findHeader skips the rows that look like a title: those that fill one cell where a row soon after fills several,
// and those that fill few and are padded or set apart.
func findHeader(rows []csvRow) int {
	for i, r := range rows[:len(rows)-1] {
		next := rows[i+1]
		// pandas and R leave the columns of row labels without a name.
		unnamed := slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
		if unnamed > 0 && r.filled() == len(r.cells)-unnamed && len(next.cells) == len(r.cells) && next.cells[0] != "" {
			return i
		}
		// Names come with at least one row of their own width. Otherwise a stray delimiter in a single column would pass for them.
		tableFollows := false
		for j := i + 1; j+1 < min(len(rows), i+8); j++ {
			tableFollows = tableFollows || rows[j].filled() > 1 && len(rows[j].cells) == len(rows[j+1].cells)
		}
		apart := next.line > r.line+1 || strings.TrimSpace(r.cells[len(r.cells)-1]) == ""
		widest := slices.MaxFunc(rows[i+1:], func(a, b csvRow) int { return a.filled() - b.filled() })
		if !tableFollows || r.filled() > 1 && (!apart || r.filled() >= widest.filled() || r.filled() > 2) {
			return i
		}
	}
	return len(rows) - 1
}

// isOneValue reports whether a row that a comma splits in two may well be a single cell. Where the list separator is a
// semicolon, a spreadsheet puts no quotes around 1,5 or "Meier, Eva", and a file of one column has no semicolon to show it.
func isOneValue(r csvRow, above []csvRow) bool {
	if len(r.cells) != 2 || r.cells[0] == "" || r.cells[1] == "" {
		return false
	}
	before, after := r.cells[0][len(r.cells[0])-1], r.cells[1][0]
	if len(above) == 0 {
		return typeOf(strings.Join(r.cells, ","))&number != 0
	}
	title := above[len(above)-1]
	return len(title.cells) == 1 && (isDigit(before) && isDigit(after) || after == ' ' && title.line == r.line-1)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// findLayout prefers the delimiter that gives the most rows as many cells as their header, and then the most cells.
func findLayout(file io.ReaderAt, size int64, options CSVOptions) (delimiter rune, header csvRow, titles []csvRow, err error) {
	candidates := []rune(";\t,|")
	if options.Delimiter != "" {
		if candidates = []rune(options.Delimiter); len(candidates) != 1 || strings.ContainsAny(options.Delimiter, "\"\r\n\x00\ufffd") {
			return 0, header, nil, invalid("delimiter: expected one character, not %.10q", options.Delimiter)
		}
	}
	best, failure := -1, invalid("the file has no rows")
	for _, candidate := range candidates {
		rows, err := sample(file, size, candidate, options.Header)
		if len(rows) == 0 {
			if err != nil {
				failure = err
			}
			continue
		}
		at, score := 0, 0
		if options.Header == 0 {
			at = findHeader(rows)
		}
		if width := len(rows[at].cells); width > 1 {
			for _, r := range rows[at:] {
				if len(r.cells) == width {
					score += maxRecordBytes
				}
			}
			score += width
		}
		if score > best {
			best, delimiter, header, titles = score, candidate, rows[at], rows[:at]
		}
	}
	if best < 0 {
		return 0, header, nil, failure
	}
	if delimiter == ',' && options.Header == 0 && options.Delimiter == "" && isOneValue(header, titles) {
		if len(titles) > 0 && header.cells[1][0] != ' ' {
			options.Delimiter = ";"
			return findLayout(file, size, options)
		}
		return 0, header, nil, invalid("%s: %.60q may be one value or the names of two columns. Give the line of the column names as the option header",
			lineName(header.line), strings.Join(header.cells, ","))
	}
	return delimiter, header, titles, nil
}

// readCSV goes through the file twice, since a column's type depends on all of its cells.
func readCSV(file io.Reader, options CSVOptions, add func(line int, item []byte) error) (notes []string, err error) {
	spool, err := os.CreateTemp("", "toolrack-import-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	size, err := io.Copy(spool, file)
	if err != nil {
		return nil, err
	}
	text := withLineFeeds(spool)
	delimiter, header, titles, err := findLayout(text, size, options)
	if err != nil {
		return nil, err
	}
	t, err := newTable(header, delimiter, options)
	if err != nil {
		return nil, err
	}
	each := func(visit func(csvRow) error) error { return eachRow(text, size, delimiter, header.line+1, visit) }
	var last csvRow
	if err := each(func(r csvRow) error { last = r; return t.observe(r) }); err != nil {
		return nil, err
	}
	if notes, err = t.decide(); err != nil {
		return nil, err
	}
	for _, title := range titles {
		notes = append(notes, fmt.Sprintf("%s was skipped as a title: %.60q", lineName(title.line), title.cells[0]))
	}
	// It may as well be data, so it is kept.
	if last.looksLikeTotals() {
		notes = append(notes, lineName(last.line)+" looks like a row of totals, and was imported as an item. If it is one, delete it and import with the option replace")
	}
	var item bytes.Buffer
	return notes, each(func(r csvRow) error {
		item.Reset()
		t.root.write(&item, r.cells)
		return add(r.line, item.Bytes())
	})
}

// withLineFeeds allows for "CSV (Macintosh)", whose lines end in a carriage return and would be read as one.
func withLineFeeds(file io.ReaderAt) io.ReaderAt {
	start := make([]byte, 64<<10)
	n, _ := file.ReadAt(start, 0) // A failure shows again when the rows are read.
	if at := bytes.IndexAny(start[:n], "\r\n"); at < 0 || start[at] == '\n' || bytes.Contains(start[:n], []byte("\r\n")) {
		return file
	}
	return carriageReturns{file}
}

type carriageReturns struct{ io.ReaderAt }

func (c carriageReturns) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.ReaderAt.ReadAt(p, offset)
	copy(p, bytes.ReplaceAll(p[:n], []byte{'\r'}, []byte{'\n'}))
	return n, err
}
