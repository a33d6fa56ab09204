package secrets

import (
	"context"
	"errors"
	"os"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// A Rotation is the outcome of a change of key.
type Rotation struct {
	// Secrets counts those of all tenants, with each person's own.
	Secrets int `json:"secrets"`
	// KeyInFile is false when TOOLRACK_KEY must now be changed, for every process.
	KeyInFile bool `json:"keyInFile"`
}

// RotateKey encrypts every tenant's secrets with a new key, or none of them. It is for the operator.
// Where the key is kept in a file, newKey may be empty, and one is made.
func (v *Vault) RotateKey(ctx context.Context, newKey string) (Rotation, error) {
	caller := tool.CallerFrom(ctx)
	err := caller.Require(tool.RoleOperator, "rotate the key")
	if err != nil {
		return Rotation{}, err
	}
	rotation := Rotation{KeyInFile: v.keys.usesFile()}
	var next *key
	if newKey == "" && rotation.KeyInFile {
		next, err = randomKey()
	} else {
		next, err = parseKey("the new key (TOOLRACK_NEW_KEY)", newKey)
	}
	if err != nil {
		return Rotation{}, err
	}
	err = v.db.Write(ctx, func(tx *store.Tx) (err error) {
		if rotation.Secrets, err = v.reseal(ctx, tx, next); err != nil {
			return err
		}
		act := audit.Act{Tenant: caller.Tenant, Action: "key.rotate", Target: next.id, Detail: map[string]any{"secrets": rotation.Secrets}}
		if err := audit.RecordAct(ctx, tx, act); err != nil {
			return err
		}
		return v.keys.stage(next)
	})
	if err != nil {
		return Rotation{}, err
	}
	// The lock is taken again, so that the key of a rotation which has overtaken this one is not overwritten.
	ctx = context.WithoutCancel(ctx)
	return rotation, v.db.Write(ctx, func(tx *store.Tx) error {
		switch id, err := lockKey(ctx, tx); {
		case err != nil:
			return err
		case id == "" || id == next.id:
			return v.keys.promote(next)
		case rotation.KeyInFile:
			err := os.Remove(v.keys.spare(next.id))
			if !errors.Is(err, os.ErrNotExist) {
				return keyFileError(err)
			}
		}
		return nil
	})
}

func (v *Vault) reseal(ctx context.Context, tx *store.Tx, next *key) (int, error) {
	id, err := lockKey(ctx, tx)
	if err != nil || id == "" {
		return 0, err
	}
	old, err := v.keys.find(id)
	if err != nil {
		return 0, err
	}
	count := 0
	for _, table := range []struct{ read, write string }{{"sealed", "reseal"}, {"sealed_connections", "reseal_connection"}} {
		all, err := store.All(ctx, tx, queries.Get(table.read), sealedFields)
		if err != nil {
			return 0, err
		}
		for _, s := range all {
			value, err := old.open(s)
			if err != nil {
				return 0, err
			}
			if _, err := tx.Exec(ctx, queries.Get(table.write), s.tenant, s.name, next.id, next.seal(s.tenant, s.name, value)); err != nil {
				return 0, err
			}
		}
		count += len(all)
	}
	return count, nil
}
