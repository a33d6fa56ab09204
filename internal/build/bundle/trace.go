package bundle

import (
	"bytes"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/go-sourcemap/sourcemap"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/sandbox"
)

// sourceMaps lead from places in scripts, by name, back to the author's files.
type sourceMaps map[string]func() (sourceMap, error)

type sourceMap struct {
	*sourcemap.Consumer
	// moved is how far [freeSloppy] has moved lines down, or 0.
	moved int
}

const movedField = `{"x_moved":%d,`

func withMovedLines(data []byte, moved int) []byte {
	return append(fmt.Appendf(nil, movedField, moved), data[1:]...)
}

func parseMaps(stored map[string][]byte) sourceMaps {
	parsed := sourceMaps{}
	for name, data := range stored {
		parsed[name] = sync.OnceValues(func() (sourceMap, error) { return parseMap(data) })
	}
	return parsed
}

func parseMap(data []byte) (m sourceMap, err error) {
	_, _ = fmt.Fscanf(bytes.NewReader(data), movedField, &m.moved) // a function's map has none
	m.Consumer, err = sourcemap.Parse("", data)
	return m, err
}

var scriptPlace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(` + scriptPrefix + `(?:bundle|packages|function/[\w%.+~-]+)):(\d+):(\d+)`)
})

// place returns where the first place in text is in the source, if it is anywhere.
func (m sourceMaps) place(text string) (diag.Problem, bool) {
	match := scriptPlace().FindStringSubmatch(text)
	if match == nil || m[match[1]] == nil {
		return diag.Problem{}, false
	}
	consumer, err := m[match[1]]()
	line, lineErr := strconv.Atoi(match[2])
	column, columnErr := strconv.Atoi(match[3])
	if err != nil || lineErr != nil || columnErr != nil {
		return diag.Problem{}, false
	}
	if line > consumer.moved {
		line -= consumer.moved
	}
	file, _, line, column, ok := consumer.Source(line, max(column-1, 0))
	if file = unescapePath(file); !ok || file == "" || strings.HasSuffix(file, madeUp) || strings.HasPrefix(file, "<") ||
		strings.HasPrefix(file, builtinNamespace+":") || strings.HasPrefix(file, missingNamespace+":") {
		return diag.Problem{}, false
	}
	return diag.Problem{File: shortPath(file), Line: line, Column: column + 1}, true
}

// unescapePath undoes the URL form that a source map gives its paths.
func unescapePath(file string) string {
	if plain, err := url.PathUnescape(file); err == nil {
		return plain
	}
	return file
}

func placeText(at diag.Problem) string { return fmt.Sprintf("%s:%d:%d", at.File, at.Line, at.Column) }

const longestStack = 10

// stack keeps the frames of a stack trace that lie in the project or its packages.
func (m sourceMaps) stack(stack string) string {
	var frames []string
	for line := range strings.Lines(stack) {
		if at, ok := m.place(line); ok && len(frames) < longestStack {
			frame := strings.TrimSpace(scriptPlace().ReplaceAllLiteralString(line, placeText(at)))
			// The engine names the function that loads a file after that file.
			if name, _, _ := strings.Cut(strings.TrimPrefix(frame, "at "), " ("); name == "<anonymous>" || strings.HasSuffix(name, at.File) {
				frame = "at " + placeText(at)
			}
			frames = append(frames, frame)
		}
	}
	return strings.Join(frames, "\n")
}

// problem places a message at the innermost frame that is the author's own.
func (m sourceMaps) problem(message, stack string) diag.Problem {
	var problem diag.Problem
	for line := range strings.Lines(stack) {
		if at, ok := m.place(line); ok && !strings.HasPrefix(at.File, "node_modules/") {
			problem = at
			break
		}
	}
	if problem.Detail = m.stack(stack); problem.Detail == "at "+placeText(problem) {
		problem.Detail = ""
	}
	problem.Message = message
	return problem
}

// syntaxProblem places an engine's refusal of a script, in a package too.
func (m sourceMaps) syntaxProblem(refusal *sandbox.SyntaxError) diag.Problem {
	problem, _ := m.place(refusal.Stack)
	problem.Message = refusal.Message
	return problem
}

// Stack returns an engine's stack trace as the author would know it.
func (b *Bundle) Stack(stack string) string {
	if stack == "" {
		return ""
	}
	return b.maps().stack(stack)
}

// Problem returns an error that was thrown as a problem in the author's file.
func (b *Bundle) Problem(message, stack string) diag.Problem { return b.maps().problem(message, stack) }

// Relocate rewrites the places of any stack trace within a log or a result. It leaves valid JSON valid.
func (b *Bundle) Relocate(text []byte) []byte {
	if !bytes.Contains(text, []byte(scriptPrefix)) {
		return text
	}
	return scriptPlace().ReplaceAllFunc(text, func(match []byte) []byte {
		at, ok := b.maps().place(string(match))
		if !ok {
			return match
		}
		return bytes.Trim(quote(placeText(at)), `"`)
	})
}
