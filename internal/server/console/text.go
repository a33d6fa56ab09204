package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/toolrack/toolrack/internal/truncate"
)

// maxShown is the most bytes of one text that a page holds.
const maxShown = 128 << 10

func clip(text string) string {
	return truncate.Bytes(text, maxShown, "\n… and "+size(max(len(text)-maxShown, 0))+" more")
}

var masks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\x{2028}-\x{202E}\x{2066}-\x{2069}]`) })

// unmask writes out the characters that make code read otherwise than it runs: changes of direction, and line ends that do not show.
func unmask(code string) string {
	return masks().ReplaceAllStringFunc(code, func(mask string) string { return fmt.Sprintf("<%U>", []rune(mask)[0]) })
}

var converter = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough, extension.Linkify),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(untrusted{}, 0))),
	)
})

func markdown(text string) (template.HTML, error) {
	var html strings.Builder
	err := converter().Convert([]byte(text), &html)
	return template.HTML(tables().ReplaceAllStringFunc(html.String(), keepWordsWhole)), err
}

// The converter escapes every bracket of the text, so these find only its own tags.
var (
	tables      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<table>.*?</table>`) })
	tagsOrWords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<[^>]*>|[^\s<]+`) })
)

// keepWordsWhole has a table scroll rather than break a word at its hyphen or slash, as a browser would.
func keepWordsWhole(table string) string {
	return `<div class="scroll" tabindex="0" role="group" aria-label="Table">` + tagsOrWords().ReplaceAllStringFunc(table, func(part string) string {
		switch {
		case part == "</td>":
			return "</div>" + part
		case strings.HasPrefix(part, "<td"):
			return part + "<div>"
		case part[0] != '<' && strings.ContainsAny(part, "-–/?"):
			return `<span class="whole">` + part + "</span>"
		}
		return part
	}) + "</div>"
}

// untrusted renders the parts of Markdown that could act: HTML stays text, an image is a link, and a link is to the web or to mail.
// It also renders code, which gets its colours and a Copy button.
type untrusted struct{}

// RegisterFuncs is called by goldmark.
func (untrusted) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink, ast.KindRawHTML, ast.KindHTMLBlock, ast.KindFencedCodeBlock} {
		r.Register(kind, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
			html, closing := tagsOf(node, source)
			if !entering {
				html = closing
			}
			_, err := w.WriteString(html)
			return ast.WalkContinue, err
		})
	}
}

func tagsOf(node ast.Node, source []byte) (opening, closing string) {
	escape := func(text []byte) string { return template.HTMLEscapeString(string(text)) }
	switch n := node.(type) {
	case *ast.Link:
		return anchor(util.URLEscape(n.Destination, true), "")
	case *ast.Image:
		return anchor(util.URLEscape(n.Destination, true), "Image: ")
	case *ast.AutoLink:
		address := n.URL(source)
		if n.AutoLinkType == ast.AutoLinkEmail {
			address = append([]byte("mailto:"), address...)
		}
		return anchor(util.URLEscape(address, false), escape(n.Label(source)))
	case *ast.FencedCodeBlock:
		language := n.Language(source)
		return `<div class="code"><span>` + escape(language) + `</span><button type="button" class="quiet" data-copy>Copy</button><pre tabindex="0">` +
			string(highlightAs(string(language), strings.TrimSuffix(string(n.Lines().Value(source)), "\n"))), "</pre></div>"
	case *ast.RawHTML:
		return escape(n.Segments.Value(source)), ""
	case *ast.HTMLBlock:
		if n.HasClosure() {
			closing = escape(n.ClosureLine.Value(source))
		}
		return "<p>" + escape(n.Lines().Value(source)), closing + "</p>"
	}
	return "", ""
}

func anchor(address []byte, label string) (opening, closing string) {
	if u, err := url.Parse(string(address)); err != nil || !slices.Contains([]string{"http", "https", "mailto"}, u.Scheme) {
		return label, ""
	}
	return `<a target="_blank" rel="noopener noreferrer" href="` + template.HTMLEscapeString(string(address)) + `">` + label, "</a>"
}

// showJSON takes bytes or a string. It shows a JSON string, and what is not JSON, as plain text.
func showJSON(value any) template.HTML {
	raw := fmt.Appendf(nil, "%s", value)
	var indented bytes.Buffer
	// Indenting takes room in proportion to depth times length.
	if depth := bytes.Count(raw, []byte("[")) + bytes.Count(raw, []byte("{")); min(depth, 10_000)*len(raw) < 1<<26 &&
		!bytes.HasPrefix(raw, []byte(`"`)) && json.Indent(&indented, raw, "", "  ") == nil {
		return highlight(indented.String())
	}
	return template.HTML(template.HTMLEscapeString(clip(plain(raw))))
}

// wholeJSON cuts nothing, since a person must see all that they approve.
func wholeJSON(raw json.RawMessage) any {
	if len(raw) > maxShown/128 {
		return unmask(string(raw))
	}
	return showJSON(raw)
}

// plain gives a JSON string's text, and any other value as it is written.
func plain(raw json.RawMessage) string {
	text := string(raw)
	_ = json.Unmarshal(raw, &text) // Anything but a string leaves it as it is.
	return text
}

func lineNumbers(text string) string {
	var numbers strings.Builder
	for n := range strings.Count(strings.TrimSuffix(clip(text), "\n"), "\n") + 1 {
		fmt.Fprintln(&numbers, n+1)
	}
	return numbers.String()
}

type diffLine struct{ Class, Text string }

// diffLines cuts nothing, since a reviewer must see all that they approve.
func diffLines(diff string) (lines []diffLine) {
	for line := range strings.Lines(diff) {
		lines = append(lines, diffLine{map[byte]string{'+': "added", '-': "removed"}[line[0]], unmask(line)})
	}
	return lines
}
