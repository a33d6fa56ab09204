package access

import (
	"context"
	"sync"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

// A QuotaCache remembers each tenant's quotas until they change.
type QuotaCache struct {
	Control *Control
	// known maps a tenant's name to its *quotaReading, which is stored before it reads, so that no change is missed.
	known sync.Map
}

type quotaReading struct {
	once   sync.Once
	quotas Quotas
	err    error
}

// Forget is to be called for each announcement of [TopicTenants].
func (q *QuotaCache) Forget(tenant string) { q.known.Delete(tenant) }

// of gives no bounds for a tenant that only the program knows of.
func (q *QuotaCache) of(ctx context.Context, name string) (Quotas, error) {
	value, known := q.known.Load(name)
	if !known {
		value, _ = q.known.LoadOrStore(name, &quotaReading{})
	}
	reading := value.(*quotaReading)
	reading.once.Do(func() {
		tenant, err := q.Control.Tenant(tool.WithCaller(context.WithoutCancel(ctx), tool.Caller{Tenant: name}), name)
		if reading.quotas = tenant.Quotas; err != nil && tool.AsError(err).Code != tool.NotFound {
			reading.err = err
			q.known.CompareAndDelete(name, reading)
		}
	})
	return reading.quotas, reading.err
}

// Calls gives the bounds on a tenant's calls.
func (q *QuotaCache) Calls(ctx context.Context, tenant string) (core.Quota, error) {
	all, err := q.of(ctx, tenant)
	return core.Quota{InFlight: all.CallsInFlight, PerSecond: all.CallsPerSecond}, err
}

// Workers gives how many workers a tenant may have.
func (q *QuotaCache) Workers(tenant string) int {
	all, err := q.of(context.Background(), tenant)
	if err != nil {
		all = DefaultQuotas
	}
	return int(all.Workers)
}
