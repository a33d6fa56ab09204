package bundle

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/diag"
)

// blame has the problems that leave out each of a toolset's files.
type blame map[string][]diag.Problem

// salvage compiles as many of the files as it can.
func (j *build) salvage(files []string, b *Bundle) *output {
	blamed := blame{}
	sound, out, problems := j.sift(files, blamed)
	b.Problems = append(blamed.problems(files), problems...)
	if out != nil {
		b.Files = sound
	}
	return out
}

// sift leaves out files until the rest compile. The problems that it returns are those of no file in particular.
func (j *build) sift(files []string, blamed blame) ([]string, *output, []diag.Problem) {
	for {
		out, problems := j.compile(files)
		if len(problems) == 0 {
			return files, out, nil
		}
		j.salvaging = true
		before := len(blamed)
		if j.blameOwners(files, problems, blamed); len(blamed) == before {
			j.blameImporters(files, problems, blamed)
		}
		if len(blamed) == before {
			// A problem with no place, such as a limit, can only be searched for.
			j.sift(files[:len(files)/2], blamed)
			j.sift(files[len(files)/2:], blamed)
		}
		if len(blamed) == before {
			return files, nil, problems
		}
		files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return blamed[file] != nil })
	}
}

// blameOwners blames the files that are known to be at fault without following any import.
func (j *build) blameOwners(files []string, problems []diag.Problem, blamed blame) {
	if len(files) == 1 {
		blamed[files[0]] = problems
		return
	}
	byFile := blame{}
	for _, problem := range problems {
		byFile[problem.File] = append(byFile[problem.File], problem)
	}
	for _, file := range files {
		if function := j.functions[file]; function != nil && len(function.problems) > 0 {
			blamed[file] = function.problems
		} else if byFile[file] != nil {
			blamed[file] = byFile[file]
		}
	}
}

// blameImporters blames the files whose imports lead to one that has a problem.
func (j *build) blameImporters(files []string, problems []diag.Problem, blamed blame) {
	broken := blame{}
	var importers map[string][]string
	// Blanking the broken files may bring out problems that esbuild had not come to.
	for len(problems) > 0 {
		known := len(broken)
		for _, problem := range problems {
			if exact, ok := j.exactFiles.Load(problem); ok {
				broken[exact.(string)] = append(broken[exact.(string)], problem)
			} else if problem.File != "" {
				broken[problem.File] = append(broken[problem.File], problem)
			}
		}
		if len(broken) == known {
			return
		}
		importers, problems = j.importGraph(files, broken)
	}
	for _, start := range slices.Sorted(maps.Keys(importers)) {
		found := broken.of(start)
		if found == nil {
			continue
		}
		reached := map[string]bool{}
		for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
			if !reached[queue[0]] {
				reached[queue[0]] = true
				queue = append(queue, importers[queue[0]]...)
			}
		}
		for _, file := range files {
			if reached[file] {
				blamed[file] = append(blamed[file], found...)
			}
		}
	}
}

// of returns the problems of a file as esbuild names it. An engine's error names a package's file only by its short path.
func (b blame) of(file string) []diag.Problem {
	if problems := b[file]; problems != nil {
		return problems
	}
	return b[shortPath(file)]
}

// importGraph returns the importers of each file. esbuild gives no graph with an error, so the broken files are
// blanked, and so are the packages unless one of them is broken.
func (j *build) importGraph(files []string, broken blame) (map[string][]string, []diag.Problem) {
	throughPackages := slices.ContainsFunc(slices.Collect(maps.Keys(broken)), func(file string) bool { return inPackage("/" + file) })
	options := j.linkOptions(j.entry(files), api.Plugin{Name: "blanks", Setup: func(b api.PluginBuild) {
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if broken.of(j.relative(args.Path)) == nil && (throughPackages || !j.inputs.isPackage(args.Path)) {
				return api.OnLoadResult{}, nil
			}
			// Any name can be imported from this.
			return api.OnLoadResult{Contents: new(`export * from "node:path"; export default 0;`), Loader: api.LoaderJS}, nil
		})
	}})
	options.Metafile, options.Sourcemap = true, api.SourceMapNone
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return nil, j.problems(result.Errors)
	}
	var graph struct {
		Inputs map[string]struct{ Imports []struct{ Path string } }
	}
	_ = json.Unmarshal([]byte(result.Metafile), &graph) // without a graph, the files are halved
	importers := map[string][]string{}
	for file, input := range graph.Inputs {
		for _, imported := range input.Imports {
			importers[imported.Path] = append(importers[imported.Path], file)
		}
	}
	return importers, nil
}

// problems lists each problem once for every file that it leaves out.
func (b blame) problems(files []string) []diag.Problem {
	var all []diag.Problem
	listed := map[diag.Problem]bool{}
	for _, file := range files {
		for _, problem := range b[file] {
			if problem.File != file {
				problem.Detail = strings.TrimPrefix(fmt.Sprintf("%s\nThis leaves out %s.", problem.Detail, file), "\n")
			}
			if !listed[problem] {
				listed[problem], all = true, append(all, problem)
			}
		}
	}
	return all
}
