package schema

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/toolrack/toolrack/internal/truncate"
)

// patternTime is how long the patterns that need backtracking may take for one input, together.
const patternTime = 250 * time.Millisecond

// A pattern is an ECMAScript regular expression, compiled at first use.
type pattern struct {
	source string
	// linear is nil where RE2 cannot express the pattern, as with lookaround and backreferences.
	linear       func() *regexp.Regexp
	backtracking func() (*regexp2.Regexp, error)
}

func newPattern(source string) *pattern {
	return &pattern{
		source: source,
		linear: sync.OnceValue(func() *regexp.Regexp {
			compiled, _ := regexp.Compile(toRE2(source))
			return compiled
		}),
		backtracking: sync.OnceValues(func() (*regexp2.Regexp, error) {
			compiled, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
			if err != nil {
				return nil, fmt.Errorf("the pattern %s is not a regular expression: %w", truncate.Middle(source, 80), err)
			}
			compiled.MatchTimeout = patternTime
			return compiled, nil
		}),
	}
}

// matches tests the string v. When it cannot tell, it stops the pass.
func (p *pass) matches(pattern *pattern, v int32) bool {
	if linear := pattern.linear(); linear != nil {
		return linear.Match(p.Text(v))
	}
	if p.stopped != nil {
		return false
	}
	compiled, err := pattern.backtracking()
	if p.stopped = err; err != nil {
		return false
	}
	start := time.Now()
	matched, err := compiled.MatchString(string(p.Text(v)))
	// Time is allowed for the length too, so that a large input of honest strings passes.
	p.backtracked += time.Since(start) - time.Duration(len(p.Raw(v)))*time.Microsecond
	if err != nil || p.backtracked > patternTime {
		p.stopped = fmt.Errorf("%s: matching it against the pattern %s takes too long. Send a shorter or simpler text",
			truncate.Middle(p.path(v), 200), truncate.Middle(pattern.source, 80))
	}
	return matched
}

// The members of \s and \S in ECMAScript, which are not those of RE2.
const (
	spaces    = `\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`
	notSpaces = `\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
)

var patternToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\\u[dD][89abAB]\w\w\\u\w{4}|\\u\{\w+\}|\\u\w{4}|\\p\{\w+=|\\P\{\w+=|\\c[A-Za-z]|\\.|\[\^?\]|[][.]`)
})

// toRE2 respells what the two dialects write or mean differently.
func toRE2(source string) string {
	inClass := false
	return patternToken().ReplaceAllStringFunc(source, func(token string) string {
		switch {
		case token == `\s` || token == `\S`:
			members := spaces
			if token == `\S` {
				members = notSpaces
			}
			if inClass {
				return members
			}
			return "[" + members + "]"
		case len(token) == 12 && token[6] == '\\':
			high, _ := strconv.ParseInt(token[2:6], 16, 32)
			low, _ := strconv.ParseInt(token[8:], 16, 32)
			return fmt.Sprintf(`\x{%x}`, 0x10000+(high-0xd800)<<10+low-0xdc00)
		case strings.HasPrefix(token, `\u`):
			return `\x{` + strings.Trim(token[2:], "{}") + `}`
		case len(token) > 3 && strings.HasSuffix(token, "="):
			return token[:3]
		case len(token) == 3 && token[1] == 'c':
			return fmt.Sprintf(`\x%02x`, token[2]%32)
		case token[0] == '[' && inClass:
			inClass = !strings.HasSuffix(token, "]")
			return `\` + token
		case token == "[]":
			return `[^\x00-\x{10ffff}]`
		case token == "[^]":
			return `(?s:.)`
		case token == "[" || token == "]":
			inClass = token == "["
		case token == "." && !inClass:
			return `[^\n\r\x{2028}\x{2029}]`
		}
		return token
	})
}
