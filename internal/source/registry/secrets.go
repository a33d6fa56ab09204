package registry

import (
	"context"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// MaxSecretBytes is the longest value of a secret.
const MaxSecretBytes = 64 << 10

const (
	maxSecretHosts = 100
	maxSecretName  = 128
	// keyLock is held by whoever encrypts, so that all secrets have one key at any moment.
	keyLock = "secrets key"
)

// A Secret describes a stored secret. No method returns its value.
type Secret struct {
	Name string `json:"name"`
	// Hosts are all that the value may be sent to, whatever a toolset asks for. With none, the toolset decides.
	Hosts     []string  `json:"hosts"`
	Updated   time.Time `json:"updated"`
	UpdatedBy string    `json:"updatedBy"`
}

type sealedSecret struct {
	tenant, name, keyID string
	hosts               []string
	sealed              []byte
}

func sealedFields(s *sealedSecret) []any {
	return []any{&s.tenant, &s.name, store.JSON(&s.hosts), &s.keyID, &s.sealed}
}

// PutSecret stores a secret, or replaces it. The next call of a toolset that uses it has the new value.
func (r *Registry) PutSecret(ctx context.Context, name, value string, hosts []string) error {
	if _, err := authorise(ctx, tool.RoleManager, "change secrets"); err != nil {
		return err
	}
	hosts, err := checkSecret(name, value, hosts)
	if err != nil {
		return err
	}
	return r.edit(ctx, topicSecrets, func(e edit) error {
		id, err := lockKey(ctx, e.Tx)
		if err != nil {
			return err
		}
		var current *key
		if id == "" {
			current, err = r.keys.first()
		} else {
			current, err = r.keys.find(id)
		}
		if err != nil {
			return err
		}
		sealed := current.seal(e.caller.Tenant, name, []byte(value))
		err = e.store(ctx, "put_secret",
			e.caller.Tenant, name, store.JSON(hosts), current.id, sealed, rowBytes+len(sealed), now(), e.caller.User)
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

// lockKey returns the id of the key that the secrets have, or "" when there are none.
func lockKey(ctx context.Context, tx *store.Tx) (string, error) {
	if err := tx.Lock(ctx, keyLock); err != nil {
		return "", err
	}
	id, _, err := store.One(ctx, tx, queries.Get("key_in_use"), store.Column[string])
	return id, err
}

// Secrets lists the tenant's secrets for a manager.
func (r *Registry) Secrets(ctx context.Context) ([]Secret, error) {
	caller, err := authorise(ctx, tool.RoleManager, "list secrets")
	if err != nil {
		return nil, err
	}
	return store.All(ctx, r.db, queries.Get("secrets", "by_name"), func(s *Secret) []any {
		return []any{&s.Name, store.JSON(&s.Hosts), store.Time(&s.Updated), &s.UpdatedBy}
	}, caller.Tenant)
}

// DeleteSecret removes a secret. It needs no key.
func (r *Registry) DeleteSecret(ctx context.Context, name string) error {
	return r.remove(ctx, topicSecrets, "secret", name)
}

// unstoredSecrets returns those of the names that the tenant has no secret for.
func (e edit) unstoredSecrets(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	all, err := store.All(ctx, e.Tx, queries.Get("sealed", "of_tenant"), sealedFields, e.caller.Tenant)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(all, func(s sealedSecret) bool { return s.name == name })
	}), err
}

// reveal decrypts those of the named secrets that the tenant has, for the host of a version that uses them.
func (r *Registry) reveal(ctx context.Context, tenant string, names []string) (map[string]upload.Secret, error) {
	secrets := map[string]upload.Secret{}
	if len(names) == 0 {
		return secrets, nil
	}
	all, err := store.All(ctx, r.db, queries.Get("sealed", "of_tenant"), sealedFields, tenant)
	if err != nil {
		return nil, err
	}
	for _, s := range all {
		if !slices.Contains(names, s.name) {
			continue
		}
		current, err := r.keys.find(s.keyID)
		if err != nil {
			return nil, err
		}
		value, err := current.open(s)
		if err != nil {
			return nil, err
		}
		secrets[s.name] = upload.Secret{Value: string(value), Hosts: s.hosts}
	}
	return secrets, nil
}
