package toolset

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/diag"
)

// A stray is an export in no style: a function, or a value that looks like a tool. An empty path stands for the whole file.
type stray struct {
	export
	ToolLike bool
}

var (
	makesTool = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|[^.\w])(?:tool|(?:define|create|dynamic)Tool|new (?:Dynamic|Function)\w*Tool)(?:<[^(]*>)?\(\s*(?:[{(]|async\b|\w+,)`)
	})
	makesOther = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)\bnew (?:\w+Tool|McpServer|FastMCP)\(|\bextends \w*Tool\b|\.(?:registerTool|addTool|tool)\(|\bdescription\s*:.*\bexecute\s*[:(]`)
	})
	factoryName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?:create|make|build|get|register|define|init|setup)\w*tool(?:s|kit|set)?$`)
	})
	// nextStatement finds where a top-level definition has ended, in a file that is indented.
	nextStatement = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\n\w|;\s*export\b`) })
)

// hints warns of what looks meant to be served and is not. A helper gets none, nor does what another file puts to use.
func hints(files []string, tools []described, strays []stray, sourceOf func(file string) []byte) (problems []diag.Problem) {
	accounted := map[string]bool{}
	for _, found := range tools {
		for _, e := range found.Exports {
			accounted[e.File] = true
		}
	}
	imported := sync.OnceValue(func() map[string]bool { return importedAmong(files, sourceOf) })
	warn := func(file string, at int, message string) {
		accounted[file] = true
		line := 1 + bytes.Count(sourceOf(file)[:max(at, 0)], []byte("\n"))
		problems = append(problems, diag.Problem{Warning: true, File: file, Line: line,
			Message: message + ". If the file is only a helper, start its name with _"})
	}
	const unknown = " looks like a tool, but is in no style that toolrack knows, so it is not served. Pass its parts to defineTool from 'toolrack'"
	var last stray
	for _, s := range strays {
		if !slices.Contains(files, s.File) || last.ToolLike && last.File == s.File && isWithin(s.Path, last.Path) {
			continue
		}
		if len(s.Path) == 0 {
			if !accounted[s.File] && !imported()[withoutExtension(s.File)] {
				warn(s.File, 0, "this file"+unknown)
				last = s
			}
			continue
		}
		source, name := sourceOf(s.File), strings.Join(s.Path, ".")
		if name == "default" {
			name = "the default export"
		}
		at := definitionOf(s.Path[0], source)
		switch {
		case !s.ToolLike && !isFactory(s.Path, source, at):
		case imported()[withoutExtension(s.File)] && !accounted[s.File], isUsed(s.Path[0], source):
		case s.ToolLike:
			warn(s.File, at, name+unknown)
			last = s
		default:
			warn(s.File, at, fmt.Sprintf("%s seems to make tools, and toolrack does not call it. Call it in a tool file, and export what it returns", name))
		}
	}
	for _, file := range files {
		if accounted[file] {
			continue
		}
		if at := makesTool().FindIndex(sourceOf(file)); at != nil && !imported()[withoutExtension(file)] {
			warn(file, at[0]+1, "this file seems to make a tool, but exports none. Export the tool, or what the function that makes it returns")
		}
	}
	return problems
}

func isWithin(inner, outer []string) bool {
	return len(inner) > len(outer) && slices.Equal(inner[:len(outer)], outer)
}

// isFactory judges a function by its name, and by its definition, which starts at the offset at if it is in this source.
func isFactory(keys []string, source []byte, at int) bool {
	if factoryName().MatchString(keys[len(keys)-1]) {
		return true
	}
	if at < 0 || len(keys) > 1 {
		return false
	}
	text := source[at:]
	if end := nextStatement().FindIndex(text); end != nil {
		text = text[:end[0]]
	}
	return makesTool().Match(text) || makesOther().Match(text)
}

// isUsed reports whether a file calls, passes on or reads from something that it exports.
func isUsed(name string, source []byte) bool {
	use, err := regexp.Compile(fmt.Sprintf(`(?:[=:(,\[]|\.\.\.|\b(?:await|new|default))\s*%s[(.\[)]|\.\.\.%[1]s\b`, regexp.QuoteMeta(name)))
	return err == nil && use.Match(source)
}

// importedAmong returns what the files import by a relative path, without extensions. To pass an export on is not to import it.
func importedAmong(files []string, sourceOf func(file string) []byte) map[string]bool {
	statement := regexp.MustCompile(`\b(?:import\b[^'";]*|require\(\s*)['"](\.[^'"]*)`)
	imported := map[string]bool{}
	for _, file := range files {
		for _, match := range statement.FindAllSubmatch(sourceOf(file), -1) {
			target := path.Join(path.Dir(file), string(match[1]))
			imported[target], imported[withoutExtension(target)], imported[target+"/index"] = true, true, true
		}
	}
	return imported
}

func withoutExtension(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }
