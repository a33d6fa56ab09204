package console

import (
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"strings"

	"github.com/toolrack/toolrack/internal/source/upload"
)

const (
	// A file with more changed lines than maxUnfolded starts folded.
	maxUnfolded = 300
	// Colouring takes time, so it ends after this many bytes of a diff.
	maxColouredDiff = 256 << 10
)

// A changedFile is one file of a unified diff.
type changedFile struct {
	Path           string
	IsNew, IsGone  bool
	Added, Removed int
	Parts          []filePart

	// text has the lines of the file as it is now, or is nil.
	text []string
	// before and after count the lines that have been passed, in the old file and in the new.
	before, after int
}

// A filePart is a hunk, or a number of unchanged lines. Those lack their text where the file is large or has none.
type filePart struct {
	Unchanged int
	Lines     []numberedLine
}

// A numberedLine has no number, but 0, in the file that lacks it.
type numberedLine struct {
	Before, After int
	Class, Mark   string
	Text          string
	coloured      bool
}

// Folded says whether the file's lines wait for a click.
func (f *changedFile) Folded() bool { return f.Added+f.Removed > maxUnfolded }

// Code cuts nothing, since a reviewer must see all that they approve.
func (l numberedLine) Code() template.HTML {
	if l.coloured && len(l.Text) < maxShown {
		return highlight(l.Text)
	}
	return template.HTML(template.HTMLEscapeString(unmask(l.Text)))
}

// changedFiles takes apart the diff that leads to the given files.
func changedFiles(diff string, now upload.Files) (changed []*changedFile) {
	var file *changedFile
	// left is how many of a hunk's lines are still to come. Until they have, a line that looks like a heading is code.
	left, read := 0, 0
	lines := linesOf(diff)
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		switch read += len(line); {
		case left <= 0 && strings.HasPrefix(line, "--- ") && i+1 < len(lines):
			i++
			file = newChangedFile(line[len("--- "):], strings.TrimPrefix(lines[i], "+++ "), now)
			changed = append(changed, file)
		case strings.HasPrefix(line, "@@ "):
			ranges := strings.Fields(line)
			start, before := hunkRange(ranges[1])
			_, after := hunkRange(ranges[2])
			file.skip(start - 1 - file.before)
			file.Parts, left = append(file.Parts, filePart{}), before+after
		default:
			left -= file.add(line, read < maxColouredDiff)
		}
	}
	for _, file := range changed {
		file.skip(len(file.text) - file.after)
	}
	return changed
}

func linesOf(text string) []string {
	lines := slices.Collect(strings.Lines(text))
	for i := range lines {
		lines[i] = strings.TrimSuffix(lines[i], "\n")
	}
	return lines
}

func newChangedFile(from, to string, now upload.Files) *changedFile {
	const none = "/dev/null"
	file := &changedFile{Path: strings.TrimPrefix(to, "b/"), IsNew: from == none, IsGone: to == none}
	if file.IsGone {
		file.Path = strings.TrimPrefix(from, "a/")
	}
	if text := now[file.Path]; len(text) <= maxShown {
		file.text = linesOf(string(text))
	}
	return file
}

// hunkRange reads a range such as -12,7. A count of one is not written.
func hunkRange(text string) (start, count int) {
	first, length, counted := strings.Cut(text[1:], ",")
	start, _ = strconv.Atoi(first) // The registry wrote it.
	if count = 1; counted {
		count, _ = strconv.Atoi(length)
	}
	return start, count
}

// add puts a line into the latest hunk, and says how many of the two files have it.
func (f *changedFile) add(text string, coloured bool) (files int) {
	line := numberedLine{Mark: text[:1], Text: text[1:], coloured: coloured}
	switch line.Mark {
	case "+":
		f.Added, f.after = f.Added+1, f.after+1
		line.Class, line.After, files = "added", f.after, 1
	case "-":
		f.Removed, f.before = f.Removed+1, f.before+1
		line.Class, line.Before, files = "removed", f.before, 1
	case " ":
		f.before, f.after = f.before+1, f.after+1
		line.Before, line.After, files = f.before, f.after, 2
	default:
		line = numberedLine{Class: "muted", Text: strings.TrimSpace(line.Text)}
	}
	hunk := &f.Parts[len(f.Parts)-1]
	hunk.Lines = append(hunk.Lines, line)
	return files
}

// skip adds lines that have not changed.
func (f *changedFile) skip(count int) {
	if count <= 0 {
		return
	}
	part := filePart{Unchanged: count}
	for i := 0; i < count && f.after+count <= len(f.text); i++ {
		part.Lines = append(part.Lines, numberedLine{Before: f.before + i + 1, After: f.after + i + 1, Text: f.text[f.after+i], coloured: true})
	}
	f.Parts, f.before, f.after = append(f.Parts, part), f.before+count, f.after+count
}

// Label names a run of unchanged lines.
func (p filePart) Label() string {
	if p.Unchanged == 1 {
		return "1 unchanged line"
	}
	return fmt.Sprint(p.Unchanged, " unchanged lines")
}
