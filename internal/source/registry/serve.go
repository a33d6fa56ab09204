package registry

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const reloadTimeout = 10 * time.Second

// served is what this process serves of one tenant.
type served struct {
	// current is false until the tenant has been read, and again when reading a change has failed.
	current atomic.Bool

	// mu keeps an older reading from being served after a newer one.
	mu sync.Mutex
	// versions holds the live versions by their ids.
	versions map[string]*liveVersion
}

type liveVersion struct {
	id      string
	version upload.Version
	// namespaces and function are those of each of its tools.
	namespaces []string
	function   bool
	tools      []*core.Entry
	extras     []core.Extra
	live       *upload.Live
	// recorded says whether its calls are kept for replay.
	recorded *atomic.Bool
}

// load reads a tenant when it is first needed. It runs before every lookup.
func (r *Registry) load(ctx context.Context, tenant string) error {
	value, known := r.tenants.Load(tenant)
	if !known {
		value, _ = r.tenants.LoadOrStore(tenant, &served{})
	}
	s := value.(*served)
	if s.current.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current.Load() {
		return nil
	}
	return r.reload(ctx, tenant, s)
}

// whenServed runs do with the lock of a tenant that this process serves. Any other is read afresh when it is needed.
func (r *Registry) whenServed(tenant string, do func(*served)) {
	if value, known := r.tenants.Load(tenant); known {
		s := value.(*served)
		s.mu.Lock()
		defer s.mu.Unlock()
		do(s)
	}
}

func (r *Registry) toolsChanged(tenant string) {
	r.whenServed(tenant, func(s *served) {
		ctx, cancel := context.WithTimeout(context.Background(), reloadTimeout)
		defer cancel()
		if err := r.reload(ctx, tenant, s); err != nil {
			r.options.Log.Warn("a change of the registry could not be read, and the next call will try again", "tenant", tenant, "error", err)
		}
	})
}

func (r *Registry) secretsChanged(tenant string) {
	r.options.Secrets.Forget(tenant)
	r.whenServed(tenant, func(s *served) {
		for _, v := range s.versions {
			if len(v.version.Summary.Secrets) > 0 {
				v.live.Refresh()
			}
		}
	})
}

// reload switches all of a tenant's toolsets and agents at once. It is called with the tenant's lock.
func (r *Registry) reload(ctx context.Context, tenant string, s *served) error {
	var wanted []liveVersion
	var agents []Agent
	var recorded []string
	err := r.db.Read(ctx, func(tx *store.Tx) (err error) {
		if wanted, err = readLive(ctx, tx, tenant, s.versions); err == nil {
			agents, err = store.All(ctx, tx, queries.Get("agents"), agentFields, tenant)
		}
		if err == nil {
			recorded, err = store.All(ctx, tx, replayQueries.Get("recorded"), store.Column[string], tenant)
		}
		return err
	})
	if err != nil {
		s.current.Store(false)
		return err
	}
	source := core.Source{Kind: core.KindRegistry, Audience: tool.Audience{Tenant: tenant}, Agents: map[string]*core.Agent{}}
	for _, agent := range agents {
		source.Agents[agent.Name] = &core.Agent{
			Tools: agent.Tools, Functions: agent.Functions, Instructions: agent.Instructions, Model: agent.Model, Mode: agent.Mode,
		}
	}
	earlier := s.versions
	s.versions = map[string]*liveVersion{}
	for _, row := range wanted {
		v := earlier[row.id]
		if v == nil {
			v = r.open(tenant, row)
		}
		v.recorded.Store(slices.Contains(recorded, row.version.Toolset))
		delete(earlier, row.id)
		s.versions[row.id] = v
		source.Tools, source.Extras = append(source.Tools, v.tools...), append(source.Extras, v.extras...)
	}
	r.options.Catalog.Replace(source)
	s.current.Store(true)
	for _, v := range earlier {
		v.live.Drain()
	}
	return nil
}

// readLive reads the versions to serve, and the summaries of those that are not open yet.
func readLive(ctx context.Context, tx *store.Tx, tenant string, open map[string]*liveVersion) ([]liveVersion, error) {
	rows, err := store.All(ctx, tx, queries.Get("served"), func(v *liveVersion) []any {
		return []any{&v.id, &v.version.Toolset, &v.version.Number, store.JSON(&v.namespaces), &v.function}
	}, tenant)
	for i := 0; i < len(rows) && err == nil; i++ {
		if open[rows[i].id] == nil {
			rows[i].version.Summary, err = readSummary(ctx, tx, rows[i].id)
		}
	}
	return rows, err
}

func (r *Registry) open(tenant string, v liveVersion) *liveVersion {
	v.version.Tenant = tenant
	v.version.Source = func(ctx context.Context) (files upload.Files, lock []byte, err error) {
		err = r.db.Read(ctx, func(tx *store.Tx) (err error) {
			var found bool
			if lock, found, err = store.One(ctx, tx, queries.Get("lock_file"), store.Column[[]byte], v.id); err != nil {
				return err
			} else if !found {
				return tool.Errorf(tool.Unavailable, "the toolset %s was deleted before the tool started", v.version.Toolset)
			}
			files, err = readFiles(ctx, tx, v.id)
			return err
		})
		return files, lock, err
	}
	v.version.Secrets = func(ctx context.Context) (map[string]upload.Secret, error) {
		return r.reveal(ctx, tenant, v.version.Summary.Secrets)
	}
	watched := v.version
	watched.Drifted = func(drift upload.Drift) error { return r.propose(v.version, drift) }
	v.live = r.options.Uploads.Open(watched)
	v.recorded = new(atomic.Bool)
	for _, t := range v.live.Tools() {
		// A recording holds all that a person's account answered, and a replay would hand that to any code that is uploaded.
		if len(t.Credentials) == 0 {
			t.Run = r.recordings.wrap(t.Run, &v)
		}
		if r.options.Wrap != nil {
			t = r.options.Wrap(t)
		}
		entry := core.NewEntry(core.KindRegistry, t)
		entry.Namespaces, entry.Function = v.namespaces, v.function
		v.tools = append(v.tools, entry)
	}
	v.extras = v.live.Extras()
	for i := range v.extras {
		v.extras[i].Namespaces = v.namespaces
	}
	return &v
}
