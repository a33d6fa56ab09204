// Package secrets encrypts the tenants' secrets and each person's own credentials, and keeps their key.
// The registry and the package connections write the rows.
package secrets

import (
	"context"
	_ "embed"
	"sync"

	"github.com/toolrack/toolrack/internal/store"
)

//go:embed secrets.sql
var queryFile string

var queries = store.Queries{File: queryFile}

// keyLock is held by whoever encrypts, so that all secrets have one key at any moment.
const keyLock = "secrets key"

// A Vault is safe for concurrent use, and other processes may have one on the same database.
type Vault struct {
	db   *store.DB
	keys *keyring
	// redactors maps a tenant's name to its *redactorReading.
	redactors sync.Map
}

// New returns the vault whose key is given, as TOOLRACK_KEY. Without it the key is in keyFile, which is made
// when first needed. Leave keyFile empty for PostgreSQL, whose replicas share no disk.
func New(db *store.DB, given, keyFile string) (*Vault, error) {
	v := &Vault{db: db, keys: &keyring{file: keyFile}}
	if given != "" {
		parsed, err := parseKey("TOOLRACK_KEY", given)
		if err != nil {
			return nil, err
		}
		v.keys.given = []*key{parsed}
	}
	return v, nil
}

// A Secret is a decrypted one.
type Secret struct {
	Value string
	// Hosts bound where the value may go, whatever an upload asks. Only a secret without any can be revealed.
	Hosts []string
}

type sealedSecret struct {
	tenant, name, keyID string
	hosts               []string
	sealed              []byte
}

func sealedFields(s *sealedSecret) []any {
	return []any{&s.tenant, &s.name, store.JSON(&s.hosts), &s.keyID, &s.sealed}
}

// Seal encrypts a value that tx is about to store. The key cannot change until tx ends.
func (v *Vault) Seal(ctx context.Context, tx *store.Tx, tenant, name, value string) (keyID string, sealed []byte, err error) {
	id, err := lockKey(ctx, tx)
	if err != nil {
		return "", nil, err
	}
	var current *key
	if id == "" {
		current, err = v.keys.first()
	} else {
		current, err = v.keys.find(id)
	}
	if err != nil {
		return "", nil, err
	}
	return current.id, current.seal(tenant, name, []byte(value)), nil
}

// Open decrypts what [Vault.Seal] gave for the same tenant and name. It checks no role.
func (v *Vault) Open(tenant, name, keyID string, sealed []byte) ([]byte, error) {
	found, err := v.keys.find(keyID)
	if err != nil {
		return nil, err
	}
	return found.open(sealedSecret{tenant: tenant, name: name, sealed: sealed})
}

// lockKey returns the id of the key that the secrets have, or "" when there are none.
func lockKey(ctx context.Context, tx *store.Tx) (string, error) {
	if err := tx.Lock(ctx, keyLock); err != nil {
		return "", err
	}
	id, _, err := store.One(ctx, tx, queries.Get("key_in_use"), store.Column[string])
	return id, err
}

// Reveal decrypts those of a tenant's secrets that are wanted. It checks no role.
func (v *Vault) Reveal(ctx context.Context, tenant string, wanted func(name string) bool) (map[string]Secret, error) {
	all, err := store.All(ctx, v.db, queries.Get("sealed", "of_tenant"), sealedFields, tenant)
	if err != nil {
		return nil, err
	}
	secrets := map[string]Secret{}
	for _, s := range all {
		if !wanted(s.name) {
			continue
		}
		value, err := v.Open(s.tenant, s.name, s.keyID, s.sealed)
		if err != nil {
			return nil, err
		}
		secrets[s.name] = Secret{Value: string(value), Hosts: s.hosts}
	}
	return secrets, nil
}
