package project

import (
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/source/toolset"
)

// patience is how long a watched project's toolsets wait for each other. A slower one then goes on loading in the background.
const patience = 500 * time.Millisecond

// A loading is one toolset on its way. It may outlast the load of the project that began it.
type loading struct {
	spec toolset.Spec
	// previous is the toolset that it replaces, or nil.
	previous *toolset.Toolset
	// bundled is closed once bundle is set, and done once toolset and err are.
	bundled, done chan struct{}
	bundle        *bundle.Bundle
	toolset       *toolset.Toolset
	err           error
	// passedBy is set if the project changed meanwhile, perhaps in a file that it had read already.
	passedBy bool
}

// An occasion is why a project is loaded.
type occasion int

const (
	onChange occasion = iota
	// onRetry also runs the files that have not changed, where one had a transient problem.
	onRetry
	// onArrival takes in the toolsets that were late, and leaves the others as they are.
	onArrival
)

// begin starts to load a toolset, or joins an earlier loading that has the same settings.
func (p *Project) begin(spec toolset.Spec, previous *state, why occasion, scan *sourceScan) *loading {
	name := spec.Config.Name
	l := &loading{spec: spec, previous: previous.toolsets[name], bundled: make(chan struct{}), done: make(chan struct{})}
	switch late := p.late[name]; {
	case late != nil && late.previous == l.previous && sameSettings(late.spec, spec):
		delete(p.late, name)
		l, late.passedBy = late, late.passedBy || why != onArrival
	case why == onArrival && l.previous != nil && sameSettings(previous.specs[name], spec):
		l.toolset, l.bundle = l.previous, l.previous.Bundle
		close(l.bundled)
		close(l.done)
	default:
		spec.Bundled = func(b *bundle.Bundle) {
			l.bundle = b
			close(l.bundled)
		}
		p.watching.Go(func() {
			defer close(l.done)
			l.toolset, l.err = toolset.Load(p.life, spec, l.previous)
		})
	}
	go func() {
		<-l.bundled
		scan.add(l.bundle)
	}()
	return l
}

func sameSettings(a, b toolset.Spec) bool {
	return reflect.DeepEqual([]any{a.Files, a.Config, a.Tools, a.Env}, []any{b.Files, b.Config, b.Tools, b.Env})
}

func (l *loading) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// abandonLate ends what comes of the loadings that no load has joined.
func (p *Project) abandonLate() {
	for _, l := range p.late {
		p.watching.Go(func() {
			if <-l.done; l.toolset != nil && !l.toolset.Continues(l.previous) {
				l.toolset.Close()
			}
		})
	}
	p.late = map[string]*loading{}
}

// await waits for the loadings, and leaves in p.late those that the others need not wait for.
func (p *Project) await(loadings []*loading, previous *state) {
	ended := make(chan struct{}, len(loadings))
	for _, l := range loadings {
		go func() {
			<-l.done
			ended <- struct{}{}
		}()
	}
	var timer <-chan time.Time
	if p.options.Watched || p.current.Load() != nil {
		timer = time.After(patience)
	}
	var ready, late []*loading
	for patient := true; ; {
		ready, late = nil, nil
		for _, l := range loadings {
			if l.finished() {
				ready = append(ready, l)
			} else {
				late = append(late, l)
			}
		}
		if len(late) == 0 || !patient && len(ready) > 0 && !slices.ContainsFunc(late, func(l *loading) bool { return p.holdsUp(l, ready, previous) }) {
			break
		}
		select {
		case <-ended:
		case <-timer:
			patient = false
		}
	}
	for _, l := range ready {
		if l.passedBy && l.bundle != nil && !l.bundle.Inputs.Current() {
			signal(p.outdated)
		}
	}
	for _, l := range late {
		p.late[l.spec.Config.Name] = l
		go func() {
			<-l.done
			signal(p.arrived)
		}()
	}
}

// holdsUp says whether the project would be wrong without a toolset that is still loading.
func (p *Project) holdsUp(l *loading, ready []*loading, previous *state) bool {
	if l.previous != nil {
		// The old toolset serves meanwhile, but never with grants that have been taken away.
		return !sameSettings(previous.specs[l.spec.Config.Name], l.spec)
	}
	// Tools that another toolset only passes on would get that one's grants.
	return slices.ContainsFunc(l.spec.Files, func(file string) bool {
		return isModelFile(file) || slices.ContainsFunc(ready, func(other *loading) bool {
			return other.bundle != nil && other.bundle.Inputs.Sources[filepath.Join(p.compiler.Dir, file)] != ""
		})
	})
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Starting says whether a toolset has been loading since the project was opened. Its tools are still to come.
func (p *Project) Starting() bool { return p.current.Load().starting }
