package servers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// A server that fails is started again at once. If it goes on failing, the pause doubles from firstPause up to longestPause.
	firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second
	// pingPatience is how long a server in which a call has timed out may take to show that it is alive.
	pingPatience = 5 * time.Second
	// closePatience is how long a session may take to end in good order.
	closePatience = time.Second
)

// A client keeps one session with a server, which it starts when it is first needed and again after it has ended.
type client struct {
	mount *mount
	life  context.Context
	// running counts the sessions that have not ended.
	running sync.WaitGroup

	mu      sync.Mutex
	current *session
	// failures counts the sessions in a row that have ended with no call answered. The latest of them ended with cause.
	failures  int
	cause     error
	notBefore time.Time
	inFlight  int
	draining  bool
	closed    bool
}

// A session is one run of a server.
type session struct {
	*mcp.ClientSession
	// ready is closed once it has started, or err says why not. gone is closed once no call can be given it.
	ready, gone chan struct{}
	err         error
	end         context.CancelCauseFunc
	inbox       *inbox
}

// A notStarted is the error of a request that was never sent.
type notStarted struct {
	error
	retryAfter time.Duration
	// sessionLost is set where the server refused it for its session, so that it may be sent in another.
	sessionLost bool
}

func (e notStarted) Unwrap() error { return e.error }

func errNoAnswer(within time.Duration) error {
	return fmt.Errorf("it did not answer within %v", within)
}

var errStopped = errors.New("it has been stopped")

// An exchange sends a request in a session, with the context that it is given.
type exchange func(context.Context, *mcp.ClientSession) error

// use runs do with a session that has started. It runs it again only if the server has said that it did not take the request.
func (c *client) use(ctx context.Context, do exchange) error {
	err := c.attempt(ctx, do)
	if unsent, ok := errors.AsType[notStarted](err); ok && unsent.sessionLost {
		return c.attempt(ctx, do)
	}
	return err
}

func (c *client) attempt(ctx context.Context, do exchange) error {
	s, err := c.enter()
	if err != nil {
		return err
	}
	defer c.leave()
	select {
	case <-s.ready:
	case <-ctx.Done():
		return notStarted{error: context.Cause(ctx)}
	}
	if s.err != nil {
		return notStarted{error: s.err}
	}
	// This also frees a request that cannot be written, because the server no longer reads.
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			s.endIfHung(c.life)
		}
	})
	defer stop()
	d := &delivery{inbox: s.inbox}
	if err = do(context.WithValue(ctx, deliveryKey{}, d), s.ClientSession); err == nil {
		d.answered.Store(true)
	} else if refused := d.refusal.Load(); refused != nil {
		if refused.sessionLost {
			c.forget(s, refused.error)
			s.end(refused.error)
		}
		return *refused
	} else if errors.Is(err, mcp.ErrConnectionClosed) {
		// The SDK fails the calls before it reports the end, and the caller's next one must not meet this session.
		select {
		case <-s.gone:
		case <-time.After(closePatience):
		}
	}
	return err
}

func (c *client) enter() (*session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.life.Err() != nil {
		return nil, notStarted{error: errStopped}
	}
	if c.current == nil {
		if wait := time.Until(c.notBefore); wait > 0 {
			return nil, notStarted{error: c.cause, retryAfter: wait}
		}
		ctx, end := context.WithCancelCause(c.life)
		s := &session{ready: make(chan struct{}), gone: make(chan struct{}), end: end, inbox: newInbox(ctx, c.mount)}
		c.current = s
		c.running.Go(func() { c.run(ctx, s) })
	}
	c.inFlight++
	return c.current, nil
}

func (c *client) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inFlight--; c.inFlight == 0 && c.draining {
		c.stop()
	}
}

// answered notes that the server works, so that its next failure is a first one.
func (c *client) answered() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures = 0
}

// run starts a session, and returns when it has ended.
func (c *client) run(ctx context.Context, s *session) {
	defer close(s.gone)
	defer s.end(errStopped)
	if s.ClientSession, s.err = c.start(ctx, s); s.err != nil {
		c.forget(s, s.err)
		close(s.ready)
		return
	}
	close(s.ready)
	if c == c.mount.client {
		c.mount.started()
	}
	context.AfterFunc(ctx, func() {
		c.forget(s, context.Cause(ctx))
		_ = s.Close() // it is of no further use, however it ends
	})
	cause := errors.New("it ended")
	if err := s.Wait(); err != nil {
		cause = fmt.Errorf("it ended: %w", err)
	}
	c.forget(s, cause)
	if !c.over() {
		c.mount.spec.Log.Warn("a server has stopped, and its next call starts it again", "server", c.mount.spec.Server.Name, "cause", string(c.mount.redactorFor(ctx)([]byte(cause.Error()))))
	}
}

func (c *client) start(ctx context.Context, s *session) (*mcp.ClientSession, error) {
	m := c.mount
	defer time.AfterFunc(m.startTimeout(), func() { s.end(errNoAnswer(m.startTimeout())) }).Stop()
	transport, err := m.connect(ctx)
	remote, isRemote := transport.(*remoteTransport)
	if isRemote {
		remote.inbox = s.inbox
	} else {
		transport = tappedTransport{transport, s.inbox}
	}
	start := func(t mcp.Transport) (*mcp.ClientSession, error) { return s.inbox.newMCPClient().Connect(ctx, t, nil) }
	var started *mcp.ClientSession
	if err == nil {
		started, err = start(transport)
	}
	if isRemote && err != nil {
		started, err = remote.startOlder(err, start)
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return started, err
}

// forget has the next call start another session, after a pause if this is not the first failure.
func (c *client) forget(s *session, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != s {
		return
	}
	c.current, c.cause = nil, cause
	if c.failures++; c.failures > 1 {
		c.notBefore = time.Now().Add(min(firstPause<<min(c.failures-2, 10), longestPause))
	}
}

// endIfHung ends a session that does not answer a ping. An error is an answer too.
func (s *session) endIfHung(ctx context.Context) {
	defer time.AfterFunc(pingPatience, func() { s.end(errors.New("it no longer answered")) }).Stop()
	ctx, cancel := context.WithTimeout(ctx, 2*pingPatience)
	defer cancel()
	_ = s.Ping(ctx, nil)
}

// drain ends the session when its calls have finished. A call that comes later is still served, by a session that ends with it.
func (c *client) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.draining = true; c.inFlight == 0 {
		c.stop()
	}
}

// stop ends the present session, which is then no failure. It is called with the lock.
func (c *client) stop() {
	if c.current != nil {
		c.current.end(errStopped)
		c.current = nil
	}
}

// over says whether the client is no longer wanted.
func (c *client) over() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.draining || c.closed || c.life.Err() != nil
}

func (c *client) idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inFlight == 0
}

// Close ends the session now.
func (c *client) Close() {
	c.mu.Lock()
	c.closed = true
	c.stop()
	c.mu.Unlock()
	ended := make(chan struct{})
	go func() {
		c.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(closePatience):
	}
}
