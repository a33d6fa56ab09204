package bundle

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/diag"
)

const (
	// bundlerFlag, as a program's only argument, makes it the process of a sealed build.
	bundlerFlag   = "--toolrack-bundler"
	cannotConfine = "cannot confine the bundler: "
	outsideUpload = "only the upload's own files and its packages can be read"
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == bundlerFlag {
		go bundleForHost()
		select {}
	}
}

// A hostResolver asks the host for packages.
type hostResolver struct {
	inputs *recorder

	mu      sync.Mutex
	to      *json.Encoder
	waiting []chan delivery
}

// bundleForHost makes one bundle. The process ends when its input does.
func bundleForHost() {
	from := json.NewDecoder(os.Stdin)
	var o order
	err := from.Decode(&o)
	if err == nil {
		err = confine(o.Dir, o.Store)
	}
	if err != nil {
		fmt.Fprint(os.Stderr, cannotConfine, err)
		os.Exit(1)
	}
	// The process is short-lived, so collecting is worth its time only near the limit.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(sealedMemory / 2)
	inputs := newRecorder(o.Dir, o.Store)
	inputs.workspace, inputs.sealed = o.Dir, true
	c := &hostResolver{inputs: inputs, to: json.NewEncoder(os.Stdout)}
	go func() {
		j := &build{ctx: context.Background(), compiler: &Compiler{Dir: o.Dir}, engine: o.Engine, packages: c, inputs: inputs, functions: map[string]*script{}}
		if o.Survey {
			c.send(j.surveyForHost(o.Files))
		} else {
			c.send(j.report(o.Files))
		}
	}()
	for {
		var d delivery
		if from.Decode(&d) != nil {
			os.Exit(0)
		}
		c.mu.Lock()
		c.waiting[d.ID] <- d
		c.mu.Unlock()
	}
}

func (j *build) report(files []string) report {
	out, problems := j.link(files)
	if out == nil {
		// A pattern or a tsconfig.json can lead esbuild elsewhere. It would name that place, and without Landlock quote it.
		for i, problem := range problems {
			if problem.File != "" && !within(".", problem.File) {
				problems[i] = diag.Problem{Message: outsideUpload}
			} else if strings.HasPrefix(problem.Message, "Cannot read ") {
				problems[i].Message = outsideUpload
			}
		}
		return report{Problems: problems}
	}
	b := &Bundle{Files: files, Inputs: j.inputs.finish(nil)}
	j.describe(b, out)
	needs := j.compiler.Needs(b)
	b.Inputs = Inputs{}
	return report{Bundle: b, Needs: needs, Code: out.code, Maps: out.maps}
}

// keepInside refuses a path that leaves the upload by its spelling, so that the answer is the same whether or not a file is there.
func (j *build) keepInside(args api.OnResolveArgs) (api.OnResolveResult, error) {
	leaves := strings.HasPrefix(args.Path, "/") || !within(j.compiler.Dir, filepath.Join(args.ResolveDir, args.Path))
	if leaves && args.Kind != api.ResolveEntryPoint && within(j.compiler.Dir, args.ResolveDir) {
		return api.OnResolveResult{Errors: []api.Message{{Text: outsideUpload}}}, nil
	}
	return api.OnResolveResult{}, nil
}

func (c *hostResolver) send(r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.to.Encode(r) // a host that has gone shows where it is read
}

func (c *hostResolver) Resolve(_ context.Context, importer, name string) (npm.Package, error) {
	answer := make(chan delivery, 1)
	c.mu.Lock()
	id := len(c.waiting)
	c.waiting = append(c.waiting, answer)
	c.mu.Unlock()
	c.send(report{Request: &packageRequest{ID: id, Importer: importer, Name: name}})
	d := <-answer
	if d.Failure != "" {
		return npm.Package{}, refusal(d)
	}
	c.inputs.mu.Lock()
	defer c.inputs.mu.Unlock()
	if !slices.Contains(c.inputs.roots, d.Package.Dir) {
		c.inputs.roots = append(c.inputs.roots, d.Package.Dir)
	}
	return d.Package, nil
}

// A refusal is the host's error, on this side of the pipe.
type refusal delivery

func (r refusal) Error() string { return r.Failure }

func (r refusal) Is(target error) bool {
	return r.Undeclared && target == npm.ErrUndeclared || r.Damaged && target == npm.ErrDamaged
}
