package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/duration"
	"github.com/toolrack/toolrack/internal/sandbox/launch"
)

// SealedDir is where the code of a sealed build is told that it lies.
const SealedDir = "/toolset"

// sealedStore is where it is told that its packages lie.
const sealedStore = SealedDir + "/.packages"

// The bounds of a sealed build. Its time includes downloads.
const (
	sealedTime     = 2 * time.Minute
	sealedCPU      = 30 * time.Second
	sealedMemory   = 2 << 30
	sealedOutput   = 256 << 20
	sealedPackages = 1000
)

// A Sealed is what came of bundling source that is not trusted.
type Sealed struct {
	// Bundle has no bytecode if it has problems.
	Bundle *Bundle
	Needs  []Need
	// Packages are name@version, sorted.
	Packages []string
}

// An order is the host's first message to the bundling process. The others are deliveries.
type order struct {
	Dir, Store string
	Files      []string
	Engine     config.Engine
	// Survey asks for a report's Reason alone.
	Survey bool
}

// A report is a message from the bundling process: a request for a package, or else its last.
type report struct {
	Request *packageRequest

	Bundle   *Bundle
	Problems []diag.Problem
	Needs    []Need
	Code     []byte
	Maps     map[string][]byte
	Reason   string
}

type packageRequest struct {
	ID             int
	Importer, Name string
}

type delivery struct {
	ID         int
	Package    npm.Package
	Failure    string
	Undeclared bool
	Damaged    bool
}

// BuildSealed bundles files in a process that may read only the compiler's folder and store, a folder of packages
// that were fetched with no credential. Any problem fails the whole build.
func (c *Compiler) BuildSealed(ctx context.Context, store string, files []string, engine config.Engine) (*Sealed, error) {
	packages, err := npm.Open(npm.Options{Dir: c.Dir, Cache: store, Foreign: true})
	if err != nil {
		return &Sealed{Bundle: &Bundle{Problems: []diag.Problem{{Message: err.Error()}}}}, nil //nolint:nilerr // the fault is in the source's lock
	}
	s := &supplier{packages: packages, supplied: map[string]bool{}}
	last, err := s.run(ctx, order{Dir: c.Dir, Store: store, Files: files, Engine: engine})
	if err := errors.Join(err, packages.Close(), ctx.Err()); err != nil {
		return nil, err
	}
	b := &Bundle{Problems: last.Problems}
	if len(b.Problems) == 0 {
		b = last.Bundle
		b.Inputs = Inputs{Packages: s.folders, Store: store}
		b.Engine = engine
		if err := c.keepOwn(b, files); err != nil {
			return nil, err
		}
		out := &output{name: bundleScript, id: b.ID, code: last.Code, maps: last.Maps}
		if b.Problems = c.assemble(ctx, out, c.scriptCompiler(ctx, engine)); b.Problems == nil {
			c.keep(b, out)
		}
	}
	return &Sealed{Bundle: b, Needs: last.Needs, Packages: slices.Sorted(maps.Keys(s.supplied))}, ctx.Err()
}

// Restore gives a sealed bundle that was kept as JSON its bytecode again, and says whether the cache had it.
func (c *Compiler) Restore(b *Bundle) bool {
	b.maps = sync.OnceValue(func() sourceMaps {
		var stored map[string][]byte
		c.Cache.GetJSON("maps "+b.ID, &stored) // without them, a stack has no frames
		return parseMaps(stored)
	})
	return b.Inputs.Current() && c.restoreCode(b)
}

// A supplier is the host's end of a bundling process.
type supplier struct {
	packages *npm.Resolver

	mu       sync.Mutex
	to       *json.Encoder
	supplied map[string]bool
	// folders are those of the supplied packages. The process is not trusted to name what the toolset may read.
	folders map[string]string
}

func (s *supplier) run(ctx context.Context, o order) (*report, error) {
	self, err := launch.Executable()
	if err != nil {
		return nil, err
	}
	var fetches sync.WaitGroup
	defer fetches.Wait()
	ctx, cancel := context.WithTimeout(ctx, sealedTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, bundlerFlag)
	var lastWords bytes.Buffer
	cmd.Args[0], cmd.Env, cmd.Stderr = "toolrack", []string{"GOTRACEBACK=none"}, &lastWords
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the bundler: %w", err)
	}
	s.to, s.folders = json.NewEncoder(in), map[string]string{}
	from := json.NewDecoder(io.LimitReader(out, sealedOutput))
	var r *report
	for err = s.to.Encode(o); err == nil; {
		r = new(report)
		if err = from.Decode(r); err != nil || r.Request == nil {
			break
		}
		w := *r.Request
		fetches.Go(func() { s.supply(ctx, w) })
	}
	cancel()
	_ = cmd.Wait() // it has been killed, and what it said shows how it fared
	if reason, unconfined := strings.CutPrefix(lastWords.String(), cannotConfine); unconfined {
		return nil, errors.New(cannotConfine + strings.TrimSpace(reason))
	} else if err != nil {
		message := fmt.Sprintf("bundling passed one of its limits: %s in all, %s of CPU, %d MB of memory. Upload less code, or import fewer packages", duration.Text(sealedTime), duration.Text(sealedCPU), sealedMemory>>20)
		return &report{Problems: []diag.Problem{{Message: message}}}, nil
	}
	return r, nil
}

func (s *supplier) supply(ctx context.Context, w packageRequest) {
	d := delivery{ID: w.ID}
	s.mu.Lock()
	full := len(s.supplied) > sealedPackages
	s.mu.Unlock()
	err := fmt.Errorf("an upload may import at most %d packages", sealedPackages)
	if !full {
		d.Package, err = s.packages.Resolve(ctx, w.Importer, w.Name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		d.Failure, d.Undeclared, d.Damaged = err.Error(), errors.Is(err, npm.ErrUndeclared), errors.Is(err, npm.ErrDamaged)
	} else if !d.Package.Own {
		s.folders[d.Package.Dir] = packageStamp(d.Package.Dir)
		s.supplied[d.Package.Name+"@"+d.Package.Version] = true
	}
	_ = s.to.Encode(d) // a process that has ended shows where it is read
}

// shownPath is where a file is told that it lies.
func (j *build) shownPath(path string) string {
	if !j.inputs.sealed {
		return path
	}
	if within(j.inputs.store, path) {
		return sealedStore + filepath.ToSlash(strings.TrimPrefix(path, j.inputs.store))
	}
	return SealedDir + filepath.ToSlash(strings.TrimPrefix(path, j.compiler.Dir))
}
