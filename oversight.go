package toolrack

import (
	"context"
	"regexp"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// quotas remembers each tenant's until they change.
type quotas struct {
	access *access.Control
	// known maps a tenant's name to its *quotaReading, which is stored before it reads, so that no change is missed.
	known sync.Map
}

type quotaReading struct {
	once   sync.Once
	quotas access.Quotas
	err    error
}

func (q *quotas) forget(tenant string) { q.known.Delete(tenant) }

// of gives no bounds for a tenant that only the program knows of.
func (q *quotas) of(ctx context.Context, name string) (access.Quotas, error) {
	value, known := q.known.Load(name)
	if !known {
		value, _ = q.known.LoadOrStore(name, &quotaReading{})
	}
	reading := value.(*quotaReading)
	reading.once.Do(func() {
		tenant, err := q.access.Tenant(tool.WithCaller(context.WithoutCancel(ctx), tool.Caller{Tenant: name}), name)
		if reading.quotas = tenant.Quotas; err != nil && tool.AsError(err).Code != tool.NotFound {
			reading.err = err
			q.known.CompareAndDelete(name, reading)
		}
	})
	return reading.quotas, reading.err
}

func (q *quotas) calls(ctx context.Context, tenant string) (core.Quota, error) {
	all, err := q.of(ctx, tenant)
	return core.Quota{InFlight: all.CallsInFlight, PerSecond: all.CallsPerSecond}, err
}

func (q *quotas) workers(tenant string) int {
	all, err := q.of(context.Background(), tenant)
	if err != nil {
		all = access.DefaultQuotas
	}
	return int(all.Workers)
}

// roomForCalls gives the audit log what a tenant's other data leaves of its storage quota, so that the log never keeps those out.
func roomForCalls(db *store.DB) func(context.Context) (int64, error) {
	return func(ctx context.Context) (int64, error) {
		storage, err := access.ReadStorage(ctx, db)
		return storage.Quota - storage.Used, err
	}
}

// learnSecrets has the values of the project's secrets kept out of the audit log.
// While the settings cannot be read, the values that are known stay.
func (r *Rack) learnSecrets(c *config.Config) {
	env, err := config.LoadEnv(r.options.Dir)
	if c == nil || err != nil {
		return
	}
	var values []string
	for _, toolset := range append([]config.Toolset{c.Project}, c.Toolsets...) {
		for name := range toolset.Secrets {
			value, _ := env.Lookup(name)
			values = append(values, value)
		}
	}
	redactor := guard.NewRedactor(values...)
	r.secrets.Store(&redactor)
}

// storedToken finds the tokens that toolrack makes, whose values it does not keep.
var storedToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`trk_[A-Z2-7]{8,}`) })

// record writes an outcome to the audit log, without credentials or any secret of the caller's tenant.
func (r *Rack) record(ctx context.Context, outcome core.Outcome) error {
	f, caller, origin := r.opened(), tool.CallerFrom(ctx), outcome.Entry.Origin
	redactor, err := f.Registry.Redactor(ctx, caller.Tenant)
	if own := r.secrets.Load(); own != nil && caller.Tenant == tool.DefaultTenant {
		redactor = redactor.With(*own)
	}
	redactor = redactor.ForCall(outcome.Input)
	excerpt := func(text []byte) string {
		if err != nil {
			return "[withheld: the tenant's secrets could not be read, to redact them]"
		}
		excerpt := redactor.Excerpt(text, audit.MaxText)
		if strings.Contains(excerpt, "trk_") {
			return storedToken().ReplaceAllLiteralString(excerpt, "[redacted]")
		}
		return excerpt
	}
	call := audit.Call{
		ID: outcome.ID, Tenant: caller.Tenant, User: caller.User, Agent: caller.Agent,
		Tool: outcome.Entry.Name, Toolset: origin.Toolset, Version: int64(origin.Version),
		Duration: outcome.Duration, Hosts: outcome.Hosts, Input: excerpt(outcome.Input),
	}
	if outcome.Failure != nil {
		call.Code, call.Message = outcome.Failure.Code, excerpt([]byte(outcome.Failure.Message))
	} else {
		call.Result = excerpt(outcome.Result)
	}
	return f.Audit.Record(call)
}
