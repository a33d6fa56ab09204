package secrets

import (
	"context"
	"sync"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// A redactorReading is stored before it reads, so that no change of the secrets is missed.
type redactorReading struct {
	once     sync.Once
	redactor guard.Redactor
	err      error
}

// Redactor knows the values of all a tenant's secrets, for the audit log. It checks no role, and is quick once it has read them.
func (v *Vault) Redactor(ctx context.Context, tenant string) (guard.Redactor, error) {
	value, known := v.redactors.Load(tenant)
	if !known {
		value, _ = v.redactors.LoadOrStore(tenant, &redactorReading{})
	}
	reading := value.(*redactorReading)
	reading.once.Do(func() {
		if reading.redactor, reading.err = v.readRedactor(context.WithoutCancel(ctx), tenant); reading.err != nil {
			v.redactors.CompareAndDelete(tenant, reading)
		}
	})
	return reading.redactor, reading.err
}

// Forget is to be called when a tenant's secrets have changed.
func (v *Vault) Forget(tenant string) { v.redactors.Delete(tenant) }

func (v *Vault) readRedactor(ctx context.Context, tenant string) (guard.Redactor, error) {
	secrets, err := v.Reveal(ctx, tenant, func(string) bool { return true })
	var values []string
	for _, secret := range secrets {
		values = append(values, secret.Value)
	}
	return guard.NewRedactor(values...), err
}
