package connections

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/tool"
)

// rowBytes is what a row counts towards the storage quota, beside its value.
const rowBytes = 512

// An owner is a person in a tenant.
type owner struct{ tenant, person string }

func ownerOf(caller tool.Caller) owner {
	if caller.Person == "" {
		// This is the local user, or one whom a Go program vouches for by name.
		return owner{caller.Tenant, "named " + caller.User}
	}
	return owner{caller.Tenant, caller.Person}
}

// rowID is also the name that a value is sealed under, so a row that is given another person or destination does not open.
// The hyphen keeps it apart from the names of the tenant's secrets.
func (o owner) rowID(to destination) string { return "connection-" + digest("row", o.person, to.id()) }

func (o owner) mark(id string) string { return digest("link", o.tenant, o.person, id)[:16] }

func (o owner) rows(ctx context.Context, from store.Reader) ([]row, error) {
	return store.All(ctx, from, queries.Get("of_person"), func(r *row) []any {
		return []any{
			&r.key, store.JSON(&r.destination), &r.account, store.Time(&r.given), store.Time(&r.ends),
			&r.sealed.keyID, &r.sealed.bytes, &r.revision, store.Time(&r.lease), &r.failures,
		}
	}, o.tenant, o.person)
}

// A row is one stored value. All but its grant can be read without the key.
type row struct {
	destination
	key         string
	account     bool
	given, ends time.Time
	sealed      sealed
	grant       grant

	revision string
	lease    time.Time
	failures int64
}

func (r *row) ended() bool { return !r.ends.IsZero() && !time.Now().Before(r.ends) }

// A grant is the encrypted part of a row. A pasted one has only a Value.
type grant struct {
	Value   string `json:"value"`
	Refresh string `json:"refresh,omitempty"`
	// Expires and Due, which comes a little earlier, are zero if the provider named no end.
	Expires time.Time `json:"expires,omitzero"`
	Due     time.Time `json:"due,omitzero"`
	// Renewed is when the value took the place of one that was refused before it was due.
	Renewed time.Time `json:"renewed,omitzero"`
	Client  client    `json:"client,omitzero"`
}

func (g *grant) due() bool { return g.Refresh != "" && !g.Due.IsZero() && !time.Now().Before(g.Due) }

// ends is zero for a grant that can go on for ever. One without a value has been revoked.
func (g *grant) ends() time.Time {
	switch {
	case g.Value == "":
		return time.Unix(1, 0)
	case g.Refresh != "":
		return time.Time{}
	}
	return g.Expires
}

type sealed struct {
	keyID string
	bytes []byte
}

func (k *Keeper) seal(ctx context.Context, tx *store.Tx, tenant, name string, value any) (s sealed, err error) {
	text, err := json.Marshal(value)
	if err == nil {
		s.keyID, s.bytes, err = k.options.Vault.Seal(ctx, tx, tenant, name, string(text))
	}
	return s, err
}

func (k *Keeper) open(tenant, name string, s sealed, into any) error {
	text, err := k.options.Vault.Open(tenant, name, s.keyID, s.bytes)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// save stores a grant of the context's caller for each destination. What adds nothing passes even when the tenant
// is past its quota, so that a leaked value can be replaced.
func (k *Keeper) save(ctx context.Context, g grant, destinations ...destination) error {
	who, account := ownerOf(tool.CallerFrom(ctx)), g.Client.Token != ""
	return k.options.DB.Write(ctx, func(tx *store.Tx) error {
		before, err := access.ReadStorage(ctx, tx)
		if err != nil {
			return err
		}
		for _, to := range destinations {
			id := who.rowID(to)
			s, err := k.seal(ctx, tx, who.tenant, id, g)
			if err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, queries.Get("put"),
				who.tenant, id, who.person, store.JSON(to), account, time.Now(), g.ends(), s.keyID, s.bytes, rowBytes+len(s.bytes), rand.Text()); err != nil {
				return err
			}
			if err := record(ctx, tx, "connection.put", to); err != nil {
				return err
			}
		}
		after, err := access.ReadStorage(ctx, tx)
		if after.Used > max(before.Used, after.Quota) {
			return tool.Errorf(tool.Denied, "%s has used up its storage quota of %d bytes. Ask a manager to make room, or the operator for more", who.tenant, after.Quota)
		}
		return err
	})
}

// record tells the audit log and every process of a change.
func record(ctx context.Context, tx *store.Tx, action string, to destination) error {
	tenant := tool.CallerFrom(ctx).Tenant
	tx.Announce(access.TopicConnections, tenant)
	return audit.RecordAct(ctx, tx, audit.Act{Tenant: tenant, Action: action, Target: to.Name, Detail: map[string]any{"hosts": to.Hosts}})
}
