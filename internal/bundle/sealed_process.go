package bundle

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/npm"
)

const (
	// bundlerFlag, as a program's only argument, makes it the process of a sealed build.
	bundlerFlag   = "--toolrack-bundler"
	cannotConfine = "cannot confine the bundler: "
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == bundlerFlag {
		go bundleForHost()
		select {}
	}
}

// A customer asks the host for packages.
type customer struct {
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
	c := &customer{inputs: inputs, to: json.NewEncoder(os.Stdout)}
	go func() {
		j := &build{ctx: context.Background(), compiler: &Compiler{Dir: o.Dir}, packages: c, inputs: inputs, functions: map[string]*script{}}
		c.send(j.report(o.Files))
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
		// Without Landlock, esbuild can be led to a settings file elsewhere, and would quote it.
		for i, problem := range problems {
			if len(problem.File) > 0 && !within(".", problem.File) {
				problems[i] = diag.Problem{Message: "a settings file of the upload refers to a file outside it"}
			}
		}
		return report{Problems: problems}
	}
	b := &Bundle{Files: files, Inputs: j.inputs.finish()}
	j.describe(b, out)
	needs := j.compiler.Needs(b)
	b.Inputs = Inputs{}
	return report{Bundle: b, Needs: needs, Code: out.code, Maps: out.maps}
}

func (c *customer) send(r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.to.Encode(r) // a host that has gone shows where it is read
}

func (c *customer) Resolve(_ context.Context, importer, name string) (npm.Package, error) {
	answer := make(chan delivery, 1)
	c.mu.Lock()
	id := len(c.waiting)
	c.waiting = append(c.waiting, answer)
	c.mu.Unlock()
	c.send(report{Wish: &wish{ID: id, Importer: importer, Name: name}})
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

func (r refusal) Is(target error) bool { return r.Undeclared && target == npm.ErrUndeclared }
