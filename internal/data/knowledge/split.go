package knowledge

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/textfile"
	"github.com/toolrack/toolrack/internal/truncate"
)

const (
	// passageBytes is about what a small embedding model reads of a text.
	passageBytes     = 1200
	headingBytes     = 200
	frontMatterBytes = 64 << 10
	headingSeparator = " > "
)

// A draft is a document that is ready to be stored.
type draft struct {
	Contents
	passages      []passage
	stamp, digest string
}

// A passage is a section of a document, or a part of a long one.
type passage struct {
	// heading is the section's own, after those above it.
	heading, body string
	line          int
}

// IsDocument says whether a file's name is that of Markdown, MDX or text.
func IsDocument(name string) bool {
	return slices.Contains([]string{".md", ".markdown", ".mdx", ".txt"}, strings.ToLower(path.Ext(name)))
}

// Decode gives the text of a file as it was saved, or says why the file cannot be a document.
func Decode(file, saved string) (string, error) {
	switch {
	case !IsDocument(file):
		return "", diag.Problem{File: file, Message: "a document's name ends in .md, .markdown, .mdx or .txt"}
	case len(saved) > MaxBytes:
		return "", diag.Problem{File: file, Message: "it is larger than the 4MB that a document may be. Split it"}
	}
	text := string(textfile.Decode([]byte(saved)))
	if strings.Contains(text, "\x00") {
		return "", diag.Problem{File: file, Message: "it is not UTF-8 text. Save it as UTF-8"}
	}
	return text, nil
}

// parse makes a draft of a file. When only the front matter is wrong, it gives a draft without it as well as the error.
func parse(file, saved string) (*draft, error) {
	text, err := Decode(file, saved)
	if err != nil {
		return nil, err
	}
	d := &draft{digest: digestOf(saved)}
	d.File, d.Text = file, strings.ReplaceAll(text, "\r\n", "\n")
	d.Bytes = len(d.Text)
	header, sections := outline(d.Text)
	front, err := readFrontMatter(header)
	if err != nil {
		err = diag.Problem{File: file, Message: "the front matter is not valid: " + strings.TrimPrefix(err.Error(), "yaml: ")}
	}
	d.Resource = front.resource(file)
	first := ""
	if i := slices.IndexFunc(sections, func(s section) bool { return s.level == 1 }); i >= 0 {
		first = sections[i].title
	}
	d.Title = truncate.Bytes(cmp.Or(front.Title, front.Name, first, front.ID, strings.TrimSuffix(path.Base(file), path.Ext(file))), headingBytes, "")
	// Older versions would crowd the current one out of every search.
	if d.Resource != nil && d.Resource.Superseded {
		return d, err
	}
	d.add(section{line: 1, text: front.prose(d.Resource)})
	for _, s := range sections {
		d.add(s)
	}
	if len(d.passages) == 0 {
		d.add(section{line: 1, text: d.Title})
	}
	return d, err
}

func readFrontMatter(header string) (front frontMatter, err error) {
	if len(header) > frontMatterBytes {
		return front, errors.New("it is larger than 64KB")
	}
	err = yaml.Unmarshal([]byte(header), &front)
	if _, misshapen := errors.AsType[*yaml.TypeError](err); misshapen {
		return front, nil // Other tools give the same keys other shapes.
	}
	return front, err
}

// add cuts a section into passages, at the largest break that keeps each short enough.
func (d *draft) add(s section) {
	for line, rest := s.line, s.text; rest != ""; {
		part := truncate.Bytes(rest, passageBytes, "")
		for _, gap := range []string{"\n\n", "\n", ". ", " "} {
			if at := strings.LastIndex(part, gap); len(part) < len(rest) && at > passageBytes/3 {
				part = part[:at+len(gap)]
				break
			}
		}
		if body := strings.TrimSpace(part); body != "" {
			before, _, _ := strings.Cut(part, body)
			d.passages = append(d.passages, passage{cmp.Or(s.heading, d.Title), body, line + strings.Count(before, "\n")})
		}
		line, rest = line+strings.Count(part, "\n"), rest[len(part):]
	}
}

// label is what a passage is about: its headings, and its document's title.
func (d *draft) label(p passage) string { return label(d.Title, p.heading) }

func label(title, heading string) string {
	if strings.HasPrefix(heading, title) {
		return heading
	}
	return title + headingSeparator + heading
}

// A section is the text from one heading to the next. The one before any heading has level 0.
type section struct {
	level                int
	title, heading, text string
	// line is where text starts, and from is the line of the heading. Both count from 1.
	line, from int
}

var (
	atxHeading = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^ {0,3}(#{1,6})[ \t]+(.*?)(?:[ \t]+#+|[ \t]*\{#[\w-]+\})?\s*$`)
	})
	mdxImport = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^import\s.*['"];?\s*$`) })
)

// outline splits text into its front matter and its sections. It reads lines rather than CommonMark's blocks,
// in which a heading inside an MDX component is mere HTML.
func outline(text string) (header string, sections []section) {
	lines := strings.Split(text, "\n")
	start := 0
	if isRule := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }; isRule(lines[0]) {
		if end := slices.IndexFunc(lines[1:], isRule); end >= 0 {
			header, start = strings.Join(lines[:end+1], "\n"), end+2
		}
	}
	current, fence := section{line: start + 1}, ""
	var above []section
	finish := func(end int) {
		current.text = strings.Join(lines[current.line-1:end], "\n")
		sections = append(sections, current)
	}
	begin := func(level int, title string, first, last int) {
		finish(first)
		above = slices.DeleteFunc(above, func(s section) bool { return s.level >= level })
		current = section{level: level, title: truncate.Bytes(title, headingBytes, ""), line: last + 2, from: first + 1}
		if current.heading = current.title; len(above) > 0 {
			current.heading = above[len(above)-1].heading + headingSeparator + current.title
		}
		above = append(above, current)
	}
	for i := start; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		switch {
		case fence != "":
			if strings.HasPrefix(line, fence) && strings.Trim(line, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(line, "~~~"), strings.HasPrefix(line, "```") && !strings.Contains(strings.TrimLeft(line, "`"), "`"):
			fence = line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
		case strings.HasPrefix(line, "#"):
			if match := atxHeading().FindStringSubmatch(lines[i]); match != nil {
				begin(len(match[1]), match[2], i, i)
			}
		case strings.HasPrefix(line, "import") && mdxImport().MatchString(lines[i]):
			lines[i] = ""
		case len(line) > 1 && (strings.Trim(line, "=") == "" || strings.Trim(line, "-") == ""):
			// It underlines a heading when one line of text stands alone above it.
			if i >= current.line && strings.TrimSpace(lines[i-1]) != "" && (i == current.line || strings.TrimSpace(lines[i-2]) == "") {
				begin(strings.IndexByte("=-", line[0])+1, strings.TrimSpace(lines[i-1]), i-1, i)
			}
		}
	}
	finish(len(lines))
	return header, sections
}

// Section returns what stands under a heading, with its subsections. The heading may be given with those above it.
func (p Contents) Section(heading string) (text string, headings []string, found bool) {
	_, sections := outline(p.Text)
	sections = sections[1:]
	for _, s := range sections {
		headings = append(headings, s.heading)
	}
	at := slices.IndexFunc(sections, func(s section) bool {
		return strings.EqualFold(s.heading, heading) || strings.EqualFold(s.title, heading)
	})
	if at < 0 {
		return p.Text, headings, heading == p.Title
	}
	lines := strings.Split(p.Text, "\n")
	if next := slices.IndexFunc(sections[at+1:], func(s section) bool { return s.level <= sections[at].level }); next >= 0 {
		lines = lines[:sections[at+1+next].from-1]
	}
	return strings.TrimSpace(strings.Join(lines[sections[at].from-1:], "\n")), headings, true
}
