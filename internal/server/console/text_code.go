package console

import (
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A syntax colours a family of languages well enough to read. Each group's name is a class of the stylesheet.
type syntax func() *regexp.Regexp

func syntaxOf(comment, keywords string) syntax {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?P<comment>` + comment + `)|(?P<key>"(?:[^"\\\n]|\\.)*":)` +
			`|(?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\x60[^\x60]*\x60)` +
			`|(?P<literal>\b(?:\d[\d._]*|true|True|false|False|null|NULL|nil|None|undefined)\b)|(?P<keyword>\b(?:` + keywords + `)\b)`)
	})
}

var (
	// likeC also serves for JSON and TOML.
	likeC = syntaxOf(`//.*|/\*(?s:.*?)\*/|\B# .*`,
		`async|await|break|case|catch|class|const|default|else|export|extends|fn|for|from|func|function|if|import|interface|let|new|`+
			`package|return|struct|switch|throw|try|var|while`)
	likeScript = syntaxOf(`\B#.*`, `as|async|await|class|def|do|done|elif|else|end|except|export|fi|for|from|if|import|in|raise|return|then|try|while|with`)
	likeSQL    = syntaxOf(`--.*|/\*(?s:.*?)\*/`,
		`(?i:and|as|asc|by|case|create|delete|desc|distinct|else|end|from|group|having|in|insert|into|is|join|left|limit|not|on|or|order|`+
			`select|set|table|then|union|update|values|when|where|with)`)
)

func highlight(text string) template.HTML { return likeC.colour(text) }

// highlightAs leaves the text of a language that it does not know plain.
func highlightAs(language, text string) template.HTML {
	switch strings.ToLower(language) {
	case "js", "javascript", "jsx", "ts", "typescript", "tsx", "json", "jsonc", "go", "java", "kotlin", "c", "cpp", "cs", "csharp", "rust", "swift", "php":
		return likeC.colour(text)
	case "py", "python", "rb", "ruby", "sh", "bash", "shell", "zsh", "console", "yaml", "yml", "toml", "ini", "dockerfile":
		return likeScript.colour(text)
	case "sql":
		return likeSQL.colour(text)
	}
	return template.HTML(template.HTMLEscapeString(unmask(clip(text))))
}

func (tokens syntax) colour(text string) template.HTML {
	const maxColoured = 32 << 10
	text = unmask(clip(text))
	var html strings.Builder
	done := 0
	for _, match := range tokens().FindAllStringSubmatchIndex(text[:min(len(text), maxColoured)], -1) {
		group := 1 + slices.IndexFunc(match[2:], func(at int) bool { return at >= 0 })/2
		fmt.Fprintf(&html, `%s<span class="%s">%s</span>`,
			template.HTMLEscapeString(text[done:match[0]]), tokens().SubexpNames()[group], template.HTMLEscapeString(text[match[0]:match[1]]))
		done = match[1]
	}
	return template.HTML(html.String() + template.HTMLEscapeString(text[done:]))
}
