package servers

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/source/openapi"
	"github.com/toolrack/toolrack/tool"
)

// A State is how a server stands.
type State string

// A server is Unused until a call has reached it. It is Failing if it cannot be listed, or the latest call got no answer or a 5xx status.
const (
	Starting  State = "starting"
	Unused    State = "unused"
	Answering State = "answering"
	Failing   State = "failing"
)

// Health is what this process knows of a server.
type Health struct {
	Name string
	// Kind is empty for one that a tool file exports.
	Kind  config.ServerKind
	State State
	Tools int
	// Problems are those of its latest load.
	Problems []string
	// Failure is that of the latest call which made it [Failing], even if it has answered since.
	Failure          string
	Failed, Answered time.Time
}

// A Pulse keeps how a server's calls have gone.
type Pulse struct {
	mu               sync.Mutex
	failure          string
	failed, answered time.Time
}

// Watch notes each call's outcome. A tool's own error is an answer, and a call that was refused or given up says nothing.
func (p *Pulse) Watch(run tool.Func) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		result, err := run(ctx, call)
		if ctx.Err() == nil && !replay.Playing(ctx) {
			p.note(err)
		}
		return result, err
	}
}

func (p *Pulse) note(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.answered = time.Now()
		return
	}
	switch failure := tool.AsError(err); {
	case failure.Code == tool.Unavailable, failure.Code == tool.Timeout, failure.Code == tool.MemoryLimit, errors.Is(err, openapi.ErrServerFault):
		p.failure, p.failed = failure.Message, time.Now()
	case failure.Code == tool.ToolError:
		p.answered = time.Now()
	}
}

// Health gives the part that calls tell.
func (p *Pulse) Health() Health {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := Health{State: Unused, Failure: p.failure, Failed: p.failed, Answered: p.answered}
	if p.failed.After(p.answered) {
		h.State = Failing
	} else if !p.answered.IsZero() {
		h.State = Answering
	}
	return h
}

// Health says how the server stands now.
func (s *Server) Health() Health {
	h := Health{State: Failing}
	if s.mount != nil {
		h = s.mount.pulse.Health()
		if listing, failure := s.mount.current(); failure != nil {
			h.State = Failing
		} else if listing == nil && s.mount.connect != nil {
			h.State = Starting
		}
	}
	h.Name, h.Kind, h.Tools = s.declared.Name, s.declared.Kind, len(s.Tools)
	for _, problem := range s.Problems {
		h.Problems = append(h.Problems, problem.Error())
	}
	return h
}
