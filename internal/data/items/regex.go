package items

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
)

const (
	maxPatternBytes = 8 << 10
	// maxPostgresRepeat is the largest count that PostgreSQL takes in braces.
	maxPostgresRepeat = 255
)

// parseRegex reads a pattern once and writes it out for each engine, so that case and classes mean the same in both.
func parseRegex(pattern, options value) (*condition, error) {
	if pattern.Type != gjson.String || options.Exists() && options.Type != gjson.String || len(pattern.Str) > maxPatternBytes {
		return nil, invalid("$regex and $options need text, of up to %dKB", maxPatternBytes>>10)
	}
	flags := syntax.Perl
	for _, option := range options.Str {
		switch option {
		case 'i':
			flags |= syntax.FoldCase
		case 'm':
			flags &^= syntax.OneLine
		case 's':
			flags |= syntax.DotNL
		case 'x', 'u':
		default:
			return nil, invalid("$options: unknown option %q. There are i, m, s, x and u", option)
		}
	}
	tree, err := syntax.Parse(asRE2(pattern.Str, strings.Contains(options.Str, "x")), flags)
	if err != nil {
		return nil, invalid("$regex: %v. The syntax is RE2's, which has no lookaround and no backreferences", err)
	}
	tree = asPerl(tree)
	c := &condition{op: opRegex, postgresPattern: postgresPattern(tree)}
	if c.pattern, err = regexp.Compile(tree.String()); err != nil {
		return nil, invalid("$regex: %v", err)
	}
	return c, nil
}

// piecePattern matches an escape, a whole class, white space or the start of a comment.
var piecePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\\(?:Q.*?(?:\\E|$)|[pP](?:\{[^}]*\}|.)|.)|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|[\s\v#]`)
})

// asRE2 rewrites what MongoDB reads otherwise than Go. With the option x, it removes white space and comments.
func asRE2(pattern string, spaced bool) string {
	var out strings.Builder
	for at := piecePattern().FindStringIndex(pattern); at != nil; at = piecePattern().FindStringIndex(pattern) {
		out.WriteString(pattern[:at[0]])
		piece := pattern[at[0]:at[1]]
		switch pattern = pattern[at[1]:]; {
		case spaced && piece == "#":
			_, pattern, _ = strings.Cut(pattern, "\n")
		case spaced && len(piece) == 1:
		case strings.HasPrefix(piece, `\p`), strings.HasPrefix(piece, `\P`), piece == `\w`, piece == `\W`:
			out.WriteString("(?-i:" + piece + ")")
		case piece == `\Z`:
			out.WriteString("(?-m:$)")
		default:
			out.WriteString(piece)
		}
	}
	return out.String() + pattern
}

// asPerl lets $ match before a last line break, as it does in MongoDB.
func asPerl(tree *syntax.Regexp) *syntax.Regexp {
	if tree.Op == syntax.OpEndText && tree.Flags&syntax.WasDollar != 0 {
		lineBreak := &syntax.Regexp{Op: syntax.OpQuest, Sub: []*syntax.Regexp{{Op: syntax.OpLiteral, Rune: []rune{'\n'}}}}
		return &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{lineBreak, {Op: syntax.OpEndText}}}
	}
	for i, sub := range tree.Sub {
		tree.Sub[i] = asPerl(sub)
	}
	return tree
}

// postgresPattern spells out every class and case, since PostgreSQL's own depend on the database's locale.
// It gives "" for a pattern that PostgreSQL cannot run.
func postgresPattern(tree *syntax.Regexp) string {
	const word = "[0-9A-Za-z_]"
	parts := make([]string, len(tree.Sub))
	for i, sub := range tree.Sub {
		if parts[i] = postgresPattern(sub); parts[i] == "" {
			return ""
		}
	}
	switch tree.Op {
	case syntax.OpLiteral:
		for _, r := range tree.Rune {
			ranges := []rune{r, r}
			for other := unicode.SimpleFold(r); tree.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			parts = append(parts, postgresClass(ranges))
		}
	case syntax.OpCharClass:
		if len(tree.Rune) == 0 {
			return ""
		}
		return postgresClass(tree.Rune)
	case syntax.OpAnyCharNotNL:
		return `[^\n]`
	case syntax.OpAnyChar:
		return "."
	case syntax.OpBeginLine:
		return `(?<![^\n])`
	case syntax.OpEndLine:
		return `(?![^\n])`
	case syntax.OpBeginText:
		return "^"
	case syntax.OpEndText:
		return "$"
	case syntax.OpWordBoundary:
		return "(?:(?<=" + word + ")(?!" + word + ")|(?<!" + word + ")(?=" + word + "))"
	case syntax.OpStar:
		return "(?:" + parts[0] + ")*"
	case syntax.OpPlus:
		return "(?:" + parts[0] + ")+"
	case syntax.OpQuest:
		return "(?:" + parts[0] + ")?"
	case syntax.OpRepeat:
		if max(tree.Min, tree.Max) > maxPostgresRepeat {
			return ""
		}
		return "(?:" + parts[0] + ")" + strings.Replace(fmt.Sprintf("{%d,%d}", tree.Min, tree.Max), "-1", "", 1)
	case syntax.OpAlternate:
		return "(?:" + strings.Join(parts, "|") + ")"
	case syntax.OpEmptyMatch:
		return "(?:)"
	case syntax.OpConcat, syntax.OpCapture:
	default:
		return ""
	}
	return strings.Join(parts, "")
}

func postgresClass(ranges []rune) string {
	var class strings.Builder
	for bounds := range slices.Chunk(ranges, 2) {
		fmt.Fprintf(&class, `\U%08x-\U%08x`, bounds[0], bounds[1])
	}
	return "[" + class.String() + "]"
}
