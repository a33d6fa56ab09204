package servers

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/tool"
)

const (
	// A server that keeps announcing changes is listed again after a pause that doubles from relistPause up to staleAfter.
	relistPause = 200 * time.Millisecond
	// staleAfter is the age at which a call has a remote server listed again, since many announce no changes.
	staleAfter = 30 * time.Second
	// overdueAfter is how long clients' lists wait for a server's first listing. A later one is a change of their list.
	overdueAfter = 8 * time.Second
	// hangMemory is how long a load does not wait again for a server that has never answered.
	hangMemory = time.Minute
)

// A mount is one version of a server under one set of grants. It lasts through reloads that change neither.
type mount struct {
	*backend
	spec Spec
	// version is what an approval is for. It leaves out the folder's path, which may differ between replicas.
	version string
	// client lists the server, and serves the callers with no namespace. further serves the others, who must not
	// share what a session remembers. It is nil where callers have been parted before they come here.
	client  *client
	further *workers.Set[*client]
	pulse   Pulse

	mu      sync.Mutex
	listing *Listing
	// failure is why the latest attempt to list failed.
	failure error
	// listed is closed when the attempt under way has ended, and is nil without one. again asks for another after it.
	listed chan struct{}
	again  bool
	// asked is when the latest attempt began.
	asked time.Time

	// reported is the latest listing of a pinned server that has been put up for review.
	reporting sync.Mutex
	reported  *Listing
}

func newMount(ctx context.Context, spec Spec, b *backend, version string) *mount {
	m := &mount{backend: b, spec: spec, version: version}
	m.client = &client{mount: m, life: ctx}
	if spec.Workers != nil {
		m.further = workers.NewSet(spec.Workers, tool.DefaultTenant, 1, func(ctx context.Context) (*client, error) {
			return &client{mount: m, life: ctx}, nil
		})
	}
	return m
}

// use runs do with the client of the context's caller.
func (m *mount) use(ctx context.Context, subject string, do func(*client) error) error {
	if m.spec.Server.Kind == config.ServerRemote {
		m.relistIf(staleAfter)
	}
	if key := workers.KeyIn(ctx); m.further != nil && key != (workers.Key{}) {
		return m.further.Use(ctx, key, subject, do)
	}
	return do(m.client)
}

func (m *mount) drain() {
	m.client.drain()
	if m.further != nil {
		m.further.Drain()
	}
}

func (m *mount) cacheKey() string { return "listing " + cache.Digest(m.version, m.spec.Compiler.Dir) }

// firstListing takes the listing from the cache, or else waits for the server's.
func (m *mount) firstListing() {
	if m.listing = m.spec.Pinned; m.connect == nil || m.listing != nil {
		return
	}
	store := m.spec.Compiler.Cache
	if cached := new(Listing); !m.spec.Fresh && store.GetJSON(m.cacheKey(), cached) {
		// Nothing here tells when a remote server has changed, and to ask it starts nothing.
		if m.listing = cached; m.spec.Warm && m.spec.Server.Kind == config.ServerRemote {
			m.relist()
		}
		return
	}
	if hung := new(time.Time); !m.spec.Fresh && store.GetJSON("hung "+m.cacheKey(), hung) && time.Since(*hung) < hangMemory {
		m.failure = errNoAnswer(m.startTimeout())
		m.relist()
		return
	}
	var impatient <-chan time.Time
	if m.spec.Patience > 0 {
		impatient = time.After(m.spec.Patience)
		time.AfterFunc(overdueAfter, m.giveUpWaiting)
	}
	select {
	case <-m.relist():
	case <-impatient:
	}
}

func (m *mount) giveUpWaiting() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.listing == nil && m.failure == nil {
		m.failure = errNoAnswer(overdueAfter)
		m.spec.Changed()
	}
}

// current returns the latest listing, and why there is no later one. Both are nil until the first attempt has ended.
func (m *mount) current() (*Listing, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.listing, m.failure
}

func (m *mount) retry() {
	if _, failure := m.current(); failure != nil {
		m.relist()
	}
}

// started lists a new session, unless it was started for that very purpose.
func (m *mount) started() { m.relistIf(0) }

// relistIf lists the server again if the latest attempt has ended, and began at least age ago.
func (m *mount) relistIf(age time.Duration) {
	m.mu.Lock()
	due := m.listed == nil && time.Since(m.asked) >= age
	m.mu.Unlock()
	if due && !m.client.over() {
		m.relist()
	}
}

// relist reads the lists again in the background. The channel is closed when they have been read.
func (m *mount) relist() <-chan struct{} {
	// What runs here is pinned by its source.
	if m.spec.Pinned != nil && (m.spec.Drifted == nil || m.spec.Server.Kind != config.ServerRemote) {
		return nil
	}
	// In an upload the one session may be a person's, which is for their calls alone.
	if guard.OwnIn(m.client.life) != nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.asked = time.Now()
	if m.again = m.listed != nil; !m.again {
		m.listed = make(chan struct{})
		go m.keepListing()
	}
	return m.listed
}

func (m *mount) keepListing() {
	for pause := relistPause; m.list(); pause = min(2*pause, staleAfter) {
		time.Sleep(pause)
	}
}

// list makes one attempt, and says whether another has been asked for meanwhile.
func (m *mount) list() (again bool) {
	ctx, cancel := context.WithTimeoutCause(m.client.life, m.startTimeout(), errNoAnswer(m.startTimeout()))
	defer cancel()
	var listing *Listing
	err := errStopped
	if !m.client.over() {
		err = m.client.use(ctx, func(ctx context.Context, session *mcp.ClientSession) (err error) {
			listing, err = readListing(ctx, session, m.guard.Redact)
			return err
		})
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	listing, err = m.withSignIn(listing, err)
	over := m.client.over()
	switch store := m.spec.Compiler.Cache; {
	case err == nil && m.spec.Pinned != nil:
		m.compare(listing)
		listing = m.spec.Pinned
	case m.spec.Upload != nil || over:
	case err == nil:
		_ = store.PutJSON(m.cacheKey(), listing)
	case ctx.Err() != nil:
		_ = store.PutJSON("hung "+m.cacheKey(), time.Now())
	}

	m.mu.Lock()
	changed := err != nil || m.failure != nil
	if m.failure = err; err == nil && !listing.Equal(m.listing) {
		m.listing, changed = listing, true
	}
	close(m.listed)
	again, m.again, m.listed = m.again && !over, false, nil
	if again {
		m.listed = make(chan struct{})
	}
	m.mu.Unlock()
	if changed && !over && m.spec.Changed != nil {
		m.spec.Changed()
	}
	return again
}

// longestStart caps a server's time to start and to list, since clients wait for the list of tools and soon give up.
const longestStart = 20 * time.Second

func (m *mount) startTimeout() time.Duration { return min(m.guard.Limits().Timeout, longestStart) }

func (m *mount) redact(text string) string { return string(m.guard.Redact([]byte(text))) }
