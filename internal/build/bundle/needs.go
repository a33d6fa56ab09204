package bundle

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/toolrack/toolrack/internal/sandbox/jslib"
)

// A Need is something that the author's own source appears to use.
type Need struct {
	// Kind is that of a grant, or "import" for a module that is not supported.
	Kind string
	// Words are an address, a variable, a path, a module, or the known start of a command. A computed path has none.
	Words []string
	// Optional is set for a variable that has a fallback.
	Optional bool
	File     string
	Line     int
}

// needPatterns match code as esbuild prints it: without comments or types, and with its own spacing.
type needPatterns struct {
	imports, requests, address, variable, variables, usesFiles, file, usesPrograms, shell, template, program, text, hole *regexp.Regexp
}

var needForms = sync.OnceValue(func() needPatterns {
	const (
		env      = `(?:process|Bun|import\.meta)\.env`
		text     = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\x60(?:\\.|[^\x60\\])*\x60`
		request  = `\b(?:fetch\w*|axios|got|ky|request|(?:axios|got|ky|https?)\.\w+)\(\s*`
		setting  = `\b(?:baseURL|baseUrl|prefixUrl|endpoint): `
		named    = `\b(?i:\w*(?:url|api|base|endpoint|host|server)\w*) = (?:new URL\(\s*|[\w.]+ (?:\|\||\?\?) )?`
		function = `(?:[^.\w]|\b(?:cp|child_?[pP]rocess|Bun)\.)`
	)
	return needPatterns{
		imports:   regexp.MustCompile(`(?m)(?:^(?:import|export|\}) (?:[^"\n]*from )?|\b(?:require|import)\()"([^"]+)"`),
		requests:  regexp.MustCompile(request + `|` + setting),
		address:   regexp.MustCompile(`(?:` + request + `(?:new URL\()?|` + setting + `|` + named + `)["'\x60](https?://[\w.-]*\w(?::\d+)?)(?:[/?"'\x60]|\$\{)`),
		variable:  regexp.MustCompile(env + `\??(?:\.|\[")([A-Za-z_]\w*)(?:"\])?(\(| = | \|\| | \?\? | [!=]==? )?`),
		variables: regexp.MustCompile(`\{([^{}]+)\} = ` + env + `[;,]`),
		usesFiles: regexp.MustCompile(`"(?:node:)?fs(?:/promises|-extra)?"|\bBun\.`),
		file: regexp.MustCompile(`(?:[^.\w]|\b(?:fs\w*|promises)\.)(?:(readFile|readdir|createReadStream|Bun\.file)|` +
			`(writeFile|appendFile|createWriteStream|mkdir|unlink|rm|Bun\.write))(?:Sync)?\(\s*(?:"([^"\\]+)"[,)])?`),
		usesPrograms: regexp.MustCompile(`"(?:node:)?child_process"|\bBun\.|"bun"|"execa"`),
		shell:        regexp.MustCompile(function + `exec(?:Sync|Async|Promise)?\(\s*(` + text + `)`),
		template:     regexp.MustCompile(`(?:[\s(]|Bun\.)\$(\x60(?:\\.|[^\x60\\])*\x60)`),
		program:      regexp.MustCompile(function + `(?:spawn|execFile|execa)(?:Sync|Async)?\(\s*\[?\s*("[^"\\ ]+"(?:,\s*\[?\s*"[^"\\]*")*)(\s\+)?`),
		text:         regexp.MustCompile(`"([^"]*)"`),
		hole:         regexp.MustCompile(`\$\{[^}]*\}`),
	}
})

// Needs reads the project's own files of a bundle for what they appear to use. It goes by the look of the code,
// and leaves out what it is unsure of.
func (c *Compiler) Needs(b *Bundle) []Need {
	var surveys []*survey
	requests := false
	for _, path := range slices.Sorted(maps.Keys(b.Inputs.Sources)) {
		if s := c.survey(path); s != nil {
			surveys = append(surveys, s)
			requests = requests || needForms().requests.MatchString(s.code)
		}
	}
	var needs []Need
	for _, s := range surveys {
		if requests {
			s.each(needForms().address, func(groups []string) []Need { return []Need{{Kind: "net", Words: groups[1:]}} })
		}
		s.findImports()
		s.findVariables()
		s.findFiles()
		s.findPrograms()
		slices.SortStableFunc(s.needs, func(a, b Need) int { return a.Line - b.Line })
		needs = append(needs, s.needs...)
	}
	return needs
}

// A survey is the search of one file.
type survey struct {
	file, code string
	places     *sourcemap.Consumer
	needs      []Need
}

// survey returns nil for what is not a source that compiles.
func (c *Compiler) survey(path string) *survey {
	file, err := filepath.Rel(c.Dir, path)
	if err != nil || !IsSource(path) {
		return nil
	}
	source, _ := os.ReadFile(path) // a file that has gone needs nothing
	printed := api.Transform(string(decode(source)), api.TransformOptions{
		Loader: loaders[filepath.Ext(path)], LegalComments: api.LegalCommentsNone, Sourcemap: api.SourceMapExternal,
	})
	places, err := sourcemap.Parse("", printed.Map)
	if err != nil {
		return nil
	}
	return &survey{file: filepath.ToSlash(file), code: string(printed.Code), places: places}
}

// each records the needs that found makes of every match, at the line of its first group.
func (s *survey) each(pattern *regexp.Regexp, found func(groups []string) []Need) {
	line, counted := 1, 0
	for _, match := range pattern.FindAllStringSubmatchIndex(s.code, -1) {
		groups, at := make([]string, len(match)/2), -1
		for i := range groups {
			if start := match[2*i]; start >= 0 {
				groups[i] = s.code[start:match[2*i+1]]
				if i > 0 && at < 0 {
					at = start
				}
			}
		}
		line, counted = line+strings.Count(s.code[counted:at], "\n"), at
		_, _, original, _, _ := s.places.Source(line, at-strings.LastIndexByte(s.code[:at], '\n')-1)
		for _, need := range found(groups) {
			need.File, need.Line = s.file, original
			s.needs = append(s.needs, need)
		}
	}
}

func (s *survey) findImports() {
	s.each(needForms().imports, func(groups []string) []Need {
		if module, ok := jslib.Contents().Builtin(groups[1]); ok && jslib.Contents().Modules[module] == "" {
			return []Need{{Kind: "import", Words: []string{module}}}
		}
		return nil
	})
}

func (s *survey) findVariables() {
	s.each(needForms().variable, func(groups []string) []Need {
		if groups[2] == "(" || groups[2] == " = " {
			return nil
		}
		return []Need{{Kind: "env", Words: groups[1:2], Optional: groups[2] != ""}}
	})
	s.each(needForms().variables, func(groups []string) (needs []Need) {
		for field := range strings.SplitSeq(groups[1], ",") {
			field, _, optional := strings.Cut(field, "=")
			field, _, _ = strings.Cut(field, ":")
			if name := strings.TrimSpace(field); syntax.ValidName(name) {
				needs = append(needs, Need{Kind: "env", Words: []string{name}, Optional: optional})
			}
		}
		return needs
	})
}

func (s *survey) findFiles() {
	if !needForms().usesFiles.MatchString(s.code) {
		return
	}
	s.each(needForms().file, func(groups []string) []Need {
		need := Need{Kind: "read"}
		if groups[2] != "" {
			need.Kind = "write"
		}
		if groups[3] != "" {
			need.Words = groups[3:]
		}
		return []Need{need}
	})
}

func (s *survey) findPrograms() {
	forms := needForms()
	if !forms.usesPrograms.MatchString(s.code) {
		return
	}
	s.each(forms.shell, commandsIn)
	s.each(forms.template, commandsIn)
	s.each(forms.program, func(groups []string) []Need {
		var words []string
		for _, word := range forms.text.FindAllStringSubmatch(groups[1], -1) {
			words = append(words, word[1])
		}
		// The last word is only the start of one when more is added to it.
		if groups[2] != "" {
			words = words[:len(words)-1]
		}
		if len(words) == 0 {
			return nil
		}
		return []Need{{Kind: "run", Words: words}}
	})
}

// commandsIn returns the programs of the shell line that is the first group, a JavaScript literal.
func commandsIn(groups []string) (needs []Need) {
	line := needForms().hole.ReplaceAllLiteralString(groups[1][1:len(groups[1])-1], "${computed}")
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			var words []string
			for _, argument := range call.Args {
				if argument.Lit() == "" {
					break
				}
				words = append(words, argument.Lit())
			}
			if len(words) > 0 && !interp.IsBuiltin(words[0]) {
				needs = append(needs, Need{Kind: "run", Words: words})
			}
		}
		return true
	})
	return needs
}
