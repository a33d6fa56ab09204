// Package registry keeps each tenant's toolsets, agents and secrets in the database, and serves what is live.
//
// Every exported method acts for the context's caller, in that caller's tenant, and checks the role itself.
package registry

import (
	"context"
	_ "embed"
	"log/slog"
	"sync"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/shed"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/internal/team/secrets"
	"github.com/toolrack/toolrack/tool"
)

//go:embed registry.sql
var queryFile string

var queries = store.Queries{File: queryFile}

// The topics of the change feed.
const (
	topicTools   = "registry"
	topicSecrets = "secrets"
)

// Options are the parts that a [Registry] is made of.
type Options struct {
	DB      *store.DB
	Catalog *core.Catalog
	Access  *access.Control
	Uploads *upload.Host
	Secrets *secrets.Vault
	// Wrap, if set, is applied to each tool before it is served.
	Wrap func(tool.Tool) tool.Tool
	// PermitModel, if set, may refuse the model that an agent names.
	PermitModel func(ctx context.Context, model string) error
	// Log is [slog.Default] when nil.
	Log *slog.Logger
}

// A Registry is safe for concurrent use, and other processes may have one on the same database.
type Registry struct {
	options Options
	db      *store.DB
	// tenants maps the name of each tenant that has been asked for to its *served.
	tenants     sync.Map
	unsubscribe []func()
	recordings  recordingWriter
	replays     *shed.Budget
}

// Open makes the registry a source of the catalog. A tenant's toolsets are read when it is first served.
func Open(ctx context.Context, options Options) (*Registry, error) {
	if options.Log == nil {
		options.Log = slog.Default()
	}
	r := &Registry{options: options, db: options.DB, replays: shed.New(maxReplays)}
	for topic, hear := range map[string]func(string){topicTools: r.toolsChanged, topicSecrets: r.secretsChanged} {
		cancel, err := r.db.Subscribe(ctx, topic, hear)
		if err != nil {
			r.Close()
			return nil, err
		}
		r.unsubscribe = append(r.unsubscribe, cancel)
	}
	r.recordings.start(r)
	options.Catalog.Replace(core.Source{Kind: core.KindRegistry, Load: r.load})
	return r, nil
}

// Close stops following the database. The workers end with the upload host, which it leaves open.
func (r *Registry) Close() {
	for _, cancel := range r.unsubscribe {
		cancel()
	}
	r.recordings.close()
}

// Watch tells a developer of each edit of the tenant's toolsets, even one that changes no tool. changed must not block.
func (r *Registry) Watch(ctx context.Context, changed func()) (cancel func(), err error) {
	caller, err := authorise(ctx, tool.RoleDeveloper, "read toolsets")
	if err != nil {
		return nil, err
	}
	return r.db.Subscribe(ctx, topicTools, func(tenant string) {
		if tenant == caller.Tenant {
			changed()
		}
	})
}

// An edit is one transaction of a caller on its tenant.
type edit struct {
	*store.Tx
	caller tool.Caller
	tenant access.Tenant
}

// edit runs do while no other edit of the tenant runs, in any process. The caller has been authorised.
// The feed tells this process of the change before edit returns.
func (r *Registry) edit(ctx context.Context, topic string, do func(edit) error) error {
	caller := tool.CallerFrom(ctx)
	tenant, err := r.options.Access.Tenant(ctx, caller.Tenant)
	if err != nil {
		return err
	}
	return r.db.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "registry "+caller.Tenant); err != nil {
			return err
		}
		tx.Announce(topic, caller.Tenant)
		return do(edit{tx, caller, tenant})
	})
}

func (e edit) record(ctx context.Context, action, target string, detail map[string]any) error {
	return audit.RecordAct(ctx, e.Tx, audit.Act{Tenant: e.caller.Tenant, Action: action, Target: target, Detail: detail})
}

// store runs a statement that may add to what the tenant keeps. One that adds nothing passes even
// when the tenant is past its quota, so that a leaked secret can always be replaced.
func (e edit) store(ctx context.Context, query string, args ...any) error {
	stored := func() (int64, error) {
		size, _, err := store.One(ctx, e.Tx, queries.Get("stored_bytes"), store.Column[int64], e.caller.Tenant)
		return size, err
	}
	before, err := stored()
	if err != nil {
		return err
	}
	if _, err := e.Exec(ctx, queries.Get(query), args...); err != nil {
		return err
	}
	after, err := stored()
	if quota := e.tenant.Quotas.StorageBytes; after > max(before, quota) {
		return tool.Errorf(tool.Denied, "this would bring what %s stores to %d bytes, past its storage quota of %d. "+
			"Delete old versions or toolsets, or ask the operator for more", e.caller.Tenant, after, quota)
	}
	return err
}

// remove deletes the named toolset, agent or secret.
func (r *Registry) remove(ctx context.Context, topic, kind, name string) error {
	if _, err := authorise(ctx, tool.RoleManager, "delete "+kind+"s"); err != nil {
		return err
	}
	return r.edit(ctx, topic, func(e edit) error {
		deleted, err := e.Exec(ctx, queries.Get("delete_"+kind), e.caller.Tenant, name)
		if err != nil {
			return err
		}
		if deleted == 0 {
			return missing(kind, name)
		}
		return e.record(ctx, kind+".delete", name, nil)
	})
}

func authorise(ctx context.Context, role tool.Role, action string) (tool.Caller, error) {
	caller := tool.CallerFrom(ctx)
	return caller, caller.Require(role, action)
}

// missing is the one answer for what does not exist and for what is hidden.
func missing(kind, name string) error {
	return tool.Errorf(tool.NotFound, "there is no %s named %q", kind, name)
}
