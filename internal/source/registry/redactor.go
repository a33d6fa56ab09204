package registry

import (
	"context"
	"sync"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/store"
)

// A redactorReading is stored before it reads, so that no change of the secrets is missed.
type redactorReading struct {
	once     sync.Once
	redactor guard.Redactor
	err      error
}

// Redactor knows the values of all a tenant's secrets, for the audit log. It checks no role, and is quick once it has read them.
func (r *Registry) Redactor(ctx context.Context, tenant string) (guard.Redactor, error) {
	value, known := r.redactors.Load(tenant)
	if !known {
		value, _ = r.redactors.LoadOrStore(tenant, &redactorReading{})
	}
	reading := value.(*redactorReading)
	reading.once.Do(func() {
		if reading.redactor, reading.err = r.readRedactor(context.WithoutCancel(ctx), tenant); reading.err != nil {
			r.redactors.CompareAndDelete(tenant, reading)
		}
	})
	return reading.redactor, reading.err
}

func (r *Registry) readRedactor(ctx context.Context, tenant string) (guard.Redactor, error) {
	all, err := store.All(ctx, r.db, queries.Get("sealed", "of_tenant"), sealedFields, tenant)
	if err != nil {
		return guard.Redactor{}, err
	}
	var names, values []string
	for _, s := range all {
		names = append(names, s.name)
	}
	secrets, err := r.reveal(ctx, tenant, names)
	for _, secret := range secrets {
		values = append(values, secret.Value)
	}
	return guard.NewRedactor(values...), err
}
