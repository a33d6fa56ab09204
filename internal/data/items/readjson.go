package items

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolrack/toolrack/internal/textfile"
)

// maxRecordBytes bounds an item as it stands in a file, where it may be indented or quoted.
const maxRecordBytes = 4 * MaxItemBytes

// A meter counts lines, and refuses to let a parser read on for ever in search of a record's end.
type meter struct {
	io.Reader
	lines int
	// read is how much has been read, and done how much of that belongs to finished records.
	read, done int64
	// failure is why reading stopped, which a parser may report as bad syntax.
	failure error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.read-m.done > maxRecordBytes {
		m.failure = errTooLarge()
		return 0, m.failure
	}
	n, err := m.Reader.Read(p[:min(len(p), 64<<10)])
	if err != io.EOF {
		m.failure = err
	}
	m.read += int64(n)
	m.lines += countLines(p[:n])
	return n, err
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// readJSON takes objects in a list, or one after another as in JSON Lines.
func readJSON(file io.Reader, add func(line int, item []byte) error) (notes []string, err error) {
	notes = []string{}
	m := &meter{Reader: file}
	// Each item is checked in full when it is added.
	in := jsontext.NewDecoder(m, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	line := 1
	fail := func(err error) error {
		return within(lineName(line), cmp.Or(m.failure, notJSON(err)))
	}
	for {
		next := in.PeekKind()
		line = m.lines + 1 - countLines(bytes.TrimLeft(in.UnreadBuffer(), ", \t\r\n"))
		if next == '[' && in.InputOffset() == 0 || next == ']' && in.StackDepth() > 0 {
			if _, err := in.ReadToken(); err != nil {
				return nil, fail(err)
			}
			continue
		}
		item, err := in.ReadValue()
		switch {
		case errors.Is(err, io.EOF) && in.InputOffset() == 0:
			return nil, invalid("the file is empty")
		case errors.Is(err, io.EOF):
			return notes, nil
		case err != nil:
			return nil, fail(err)
		}
		if record := []string{string(item)}; textfile.DecodeRecord(record) {
			if item = []byte(record[0]); len(notes) == 0 {
				notes = append(notes, encodingNote(line))
			}
		}
		if err := add(line, item); err != nil {
			return nil, err
		}
		m.done = in.InputOffset()
	}
}
