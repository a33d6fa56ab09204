// Package chat is the assistant: it has a model answer with the caller's tools, and keeps each user's conversations.
//
// Every method acts for the caller in its context, and fails with a [tool.Error].
package chat

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/assistant/llm"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// MaxTurns is how many turns one tenant may have running in a process. Each holds a request to the model on the server's key.
const MaxTurns = 256

// Options are what an [Assistant] is made of.
type Options struct {
	DB   *store.DB
	Core *core.Core
	// Settings gives those of a turn, or says how to set a model. model is an agent's own choice, or empty.
	Settings func(ctx context.Context, model string) (Settings, error)
	// Retention is how long a conversation is kept after its last change. Zero is for ever.
	Retention time.Duration
	Log       *slog.Logger
}

// Settings say which model answers, and how far it may go.
type Settings struct {
	Model llm.Model
	// Instructions give way to an agent's.
	Instructions string
	// Steps and Tokens are the budget of one turn. Window is how many tokens the model is sent at once.
	Steps, Tokens, Window int
}

// An Assistant holds conversations. It is safe for concurrent use, and other processes may share its database.
type Assistant struct {
	options Options
	closing context.Context
	close   context.CancelFunc

	mu      sync.Mutex
	running map[key]context.CancelFunc
	// admitted counts the turns of each tenant that has any.
	admitted map[string]int
	turns    sync.WaitGroup
}

// New returns an assistant. Without a retention, it does no work until it is used.
func New(options Options) *Assistant {
	a := &Assistant{options: options, running: map[key]context.CancelFunc{}, admitted: map[string]int{}}
	a.closing, a.close = context.WithCancel(context.Background())
	if options.Retention > 0 {
		a.turns.Go(a.retain)
	}
	return a
}

// Close stops the running turns, and waits until they are saved.
func (a *Assistant) Close() {
	a.mu.Lock()
	a.close()
	a.mu.Unlock()
	a.turns.Wait()
}

// These are causes with which [Options.Settings] fails.
var (
	ErrNoModel  = errors.New("no model is set")
	ErrSettings = errors.New("the project's settings do not load")
)

// Status says whether the assistant can answer.
type Status struct {
	Ready bool `json:"ready"`
	// Model is a name such as anthropic/claude-haiku-4-5.
	Model string `json:"model,omitempty"`
	// Problem says what is missing and how to set it, when the assistant is not ready.
	Problem string `json:"problem,omitempty"`
	// Cause is [ErrNoModel] or [ErrSettings] when the Problem is one of those.
	Cause error `json:"-"`
}

// Status says which model would answer as the agent, which may be empty. It does not reach the provider.
func (a *Assistant) Status(ctx context.Context, agent string) Status {
	_, settings, err := a.prepare(ctx, agent)
	if err != nil {
		return Status{Problem: tool.AsError(err).Message, Cause: tool.AsError(err).Cause}
	}
	return Status{Ready: true, Model: settings.Model.String()}
}

// prepare narrows the caller to an agent, and finds the settings.
func (a *Assistant) prepare(ctx context.Context, name string) (_ context.Context, _ Settings, err error) {
	var agent core.Agent
	if name = cmp.Or(name, tool.CallerFrom(ctx).Agent); name != "" {
		if ctx, agent, err = a.options.Core.AsAgent(ctx, name); err != nil {
			return nil, Settings{}, err
		}
	}
	settings, err := a.options.Settings(ctx, agent.Model)
	if agent.Instructions != "" {
		settings.Instructions = agent.Instructions
	}
	return ctx, settings, err
}
