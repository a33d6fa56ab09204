package registry

import (
	"context"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/secrets"
	"github.com/toolrack/toolrack/tool"
)

// MaxSecretBytes is the longest value of a secret.
const MaxSecretBytes = 64 << 10

const (
	maxSecretHosts = 100
	maxSecretName  = 128
)

// A Secret describes a stored secret. No method returns its value.
type Secret struct {
	Name string `json:"name"`
	// Hosts are all that the value may be sent to, whatever a toolset asks for. With none, the toolset decides.
	Hosts     []string  `json:"hosts"`
	Updated   time.Time `json:"updated"`
	UpdatedBy string    `json:"updatedBy"`
}

func (s *Secret) fields() []any {
	return []any{&s.Name, store.JSON(&s.Hosts), store.Time(&s.Updated), &s.UpdatedBy}
}

// PutSecret stores a secret, or replaces it. The next call of a toolset that uses it has the new value.
func (r *Registry) PutSecret(ctx context.Context, name, value string, hosts []string) error {
	return r.putSecret(ctx, name, value, hosts, false)
}

// ReplaceSecretValue gives a stored secret a new value, and keeps its hosts.
func (r *Registry) ReplaceSecretValue(ctx context.Context, name, value string) error {
	return r.putSecret(ctx, name, value, nil, true)
}

func (r *Registry) putSecret(ctx context.Context, name, value string, hosts []string, keepHosts bool) error {
	if _, err := authorise(ctx, tool.RoleManager, "change secrets"); err != nil {
		return err
	}
	hosts, err := checkSecret(name, value, hosts)
	if err != nil {
		return err
	}
	return r.edit(ctx, topicSecrets, func(e edit) error {
		if keepHosts {
			stored, found, err := store.One(ctx, e.Tx, queries.Get("secrets", "named"), (*Secret).fields, e.caller.Tenant, name)
			if err != nil {
				return err
			} else if !found {
				return tool.Errorf(tool.InvalidInput, "hosts: %s is a new secret. Name the hosts that it may be sent to, or let each toolset choose them", name)
			}
			hosts = stored.Hosts
		}
		keyID, sealed, err := r.options.Secrets.Seal(ctx, e.Tx, e.caller.Tenant, name, value)
		if err != nil {
			return err
		}
		err = e.store(ctx, "put_secret",
			e.caller.Tenant, name, store.JSON(hosts), keyID, sealed, rowBytes+len(sealed), now(), e.caller.User)
		if err != nil {
			return err
		}
		return e.record(ctx, "secret.put", name, map[string]any{"hosts": hosts})
	})
}

// checkSecret returns the hosts in their one spelling.
func checkSecret(name, value string, hosts []string) ([]string, error) {
	if _, err := config.ParseGrant("env", name); err != nil || len(name) > maxSecretName {
		return nil, tool.Errorf(tool.InvalidInput, "name: expected the name of a variable, such as WEATHER_API_KEY")
	}
	if value == "" || len(value) > MaxSecretBytes {
		return nil, tool.Errorf(tool.InvalidInput, "value: expected from 1 byte to %d KB", MaxSecretBytes>>10)
	}
	if len(hosts) > maxSecretHosts {
		return nil, tool.Errorf(tool.InvalidInput, "hosts: may have at most %d entries", maxSecretHosts)
	}
	parsed := make([]string, len(hosts))
	for i, host := range hosts {
		var err error
		if parsed[i], err = config.ParseGrant("net", host); err != nil {
			return nil, tool.Errorf(tool.InvalidInput, "hosts: %v", err)
		}
	}
	return sortedSet(parsed), nil
}

// Secrets lists the tenant's secrets for a manager.
func (r *Registry) Secrets(ctx context.Context) ([]Secret, error) {
	caller, err := authorise(ctx, tool.RoleManager, "list secrets")
	if err != nil {
		return nil, err
	}
	return store.All(ctx, r.db, queries.Get("secrets", "by_name"), (*Secret).fields, caller.Tenant)
}

// DeleteSecret removes a secret. It needs no key.
func (r *Registry) DeleteSecret(ctx context.Context, name string) error {
	return r.remove(ctx, topicSecrets, "secret", name)
}

// unstoredSecrets returns those of the names that the tenant has no secret for.
func unstoredSecrets(ctx context.Context, tx *store.Tx, tenant string, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	all, err := store.All(ctx, tx, queries.Get("secret_names"), store.Column[string], tenant)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.Contains(all, name)
	}), err
}

// reveal decrypts those of the named secrets that the tenant has, for the host of a version that uses them.
func (r *Registry) reveal(ctx context.Context, tenant string, names []string) (map[string]secrets.Secret, error) {
	if len(names) == 0 {
		return map[string]secrets.Secret{}, nil
	}
	return r.options.Secrets.Reveal(ctx, tenant, func(name string) bool { return slices.Contains(names, name) })
}
