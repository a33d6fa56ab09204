package bundle

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
	"golang.org/x/sync/errgroup"

	"github.com/toolrack/toolrack/internal/diag"
)

var (
	declaresExecute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(async )?function\*? execute\(`) })
	hasExports      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^export\b`) })
)

// isFunction says whether a file is an Octopus function: it has a top-level `function execute`, and no exports.
func isFunction(path string, source []byte) bool {
	if !bytes.Contains(source, []byte("execute")) || !bytes.Contains(source, []byte("function")) {
		return false
	}
	// As esbuild prints it, only a top-level statement starts in the first column, and no string spans lines.
	// It turns the exports of CommonJS into such a statement, and knows them from a field or variable of that name.
	printed := api.Transform(string(source), api.TransformOptions{
		Loader:        loaders[filepath.Ext(path)],
		Format:        api.FormatESModule,
		TreeShaking:   api.TreeShakingFalse,
		LegalComments: api.LegalCommentsNone,
		Supported:     map[string]bool{"template-literal": false},
	})
	return declaresExecute().Match(printed.Code) && !hasExports().Match(printed.Code)
}

// findFunctions compiles each Octopus function among files to a script of its own, which runs in a fresh realm for every call.
func (j *build) findFunctions(files []string) {
	var unseen []string
	for _, file := range files {
		if _, seen := j.functions[file]; !seen {
			unseen = append(unseen, file)
		}
	}
	scripts := make([]*script, len(unseen))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range unseen {
		group.Go(func() error {
			scripts[i] = j.function(filepath.Join(j.compiler.Dir, file))
			return nil
		})
	}
	_ = group.Wait() // problems are in the scripts
	for i, file := range unseen {
		j.functions[file] = scripts[i]
	}
}

func (j *build) function(path string) *script {
	// A file that cannot be read is reported when it is bundled as a module.
	if source, err := os.ReadFile(path); err != nil || !isFunction(path, decode(source)) {
		return nil
	}
	options := j.options(api.Plugin{Name: "function", Setup: func(b api.PluginBuild) {
		real, _ := filepath.EvalSymlinks(path) // it was just read
		b.OnLoad(api.OnLoadOptions{Filter: "^" + regexp.QuoteMeta(real) + "$"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			result, err := j.load(args)
			if err == nil && result.Contents != nil {
				*result.Contents += "\n;__exports(execute);"
			}
			return result, err
		})
	}})
	options.EntryPoints = []string{path}
	options.Format, options.Supported = api.FormatIIFE, unsupported(j.engine)
	options.Banner = map[string]string{"js": sloppyOpening + "const __builtin = require, __exports = (execute) => { module.exports = execute; };"}
	options.Footer = map[string]string{"js": closing}
	s := j.run(options)
	var err error
	if s.code, err = forEngine(s.code, j.engine); err != nil {
		s.problems = append(s.problems, diag.Problem{Message: err.Error()})
	}
	return s
}
