package toolrack

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/assistant/modes"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/data/items"
	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/server"
	"github.com/toolrack/toolrack/internal/server/backend"
	"github.com/toolrack/toolrack/internal/server/console"
	"github.com/toolrack/toolrack/internal/server/gate"
	"github.com/toolrack/toolrack/internal/server/oauth"
	"github.com/toolrack/toolrack/internal/shed"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/approvals"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/internal/team/connections"
	"github.com/toolrack/toolrack/internal/team/durable"
	"github.com/toolrack/toolrack/internal/team/replica"
	"github.com/toolrack/toolrack/internal/team/secrets"
	"github.com/toolrack/toolrack/internal/telemetry"
)

// features are the parts of a rack that live in its database. Without a database all but the core and the modes are nil.
type features struct {
	backend.Services
	modes  *modes.Modes
	quotas *access.QuotaCache
	// closers run in reverse order.
	closers []func() error
}

// openFeatures is the one place where a feature is constructed, and says how it is closed. It runs while the
// project loads, and at every start of call and mcp, so a feature leaves what takes time to its first use.
func (r *Rack) openFeatures(ctx context.Context, f *features) (err error) {
	options := r.options
	calls := core.Options{Catalog: r.catalog, Monitor: r.monitor, Replaying: replay.Playing}
	if f.DB, err = openDatabase(ctx, options); f.DB == nil {
		f.Core = core.New(calls)
		f.modes = modes.New(f.Core, r.scriptLimits)
		return err
	}
	f.onClose(f.DB.Close)

	f.Audit = audit.New(f.DB, audit.Options{Retention: options.Retention, Room: access.RoomForCalls(f.DB)})
	f.onStop(f.Audit.Close)

	if f.Access, err = access.New(ctx, f.DB, access.Options{OperatorToken: options.Token, OIDC: options.OIDC}); err != nil {
		return err
	}
	f.onStop(f.Access.Close)

	signIn := oauth.Options{DB: f.DB, Access: f.Access, OperatorToken: options.Token, OIDC: options.OIDC, PrivateHosts: options.Uploads.PrivateHosts}
	if oidc, client := options.OIDC, options.OIDCClient; oidc != nil {
		signIn.Provider = oauth.Provider{Issuer: oidc.Issuer, Audience: oidc.Audience, ClientID: client.ID, ClientSecret: client.Secret, Scopes: client.Scopes}
	}
	f.OAuth = oauth.New(signIn)

	f.quotas = &access.QuotaCache{Control: f.Access}
	unsubscribe, err := f.DB.Subscribe(ctx, access.TopicTenants, f.quotas.Forget)
	if err != nil {
		return err
	}
	f.onStop(unsubscribe)

	if f.Secrets, err = secrets.New(f.DB, options.Key, keyFile(options, f.DB)); err != nil {
		return err
	}
	r.recorder.Log, r.recorder.StoredSecrets = f.Audit, f.Secrets.Redactor

	if f.Connections, err = connections.New(ctx, connections.Options{
		DB: f.DB, Vault: f.Secrets, Needs: r.catalog.Needs, PublicURL: options.PublicURL, PrivateHosts: options.Uploads.PrivateHosts,
	}); err != nil {
		return err
	}
	f.onStop(f.Connections.Close)

	if f.Replica, err = replica.Open(ctx, f.DB, options.Log); err != nil {
		return err
	}
	f.onStop(f.Replica.Close)

	compiled, err := cache.Open()
	if err != nil {
		return err
	}
	uploads := upload.NewHost(upload.Options{
		Cache: compiled, Log: options.Log, Limits: options.Uploads.Limits, PrivateHosts: options.Uploads.PrivateHosts, Workers: r.workers,
		Keeper: f.Connections,
	})
	f.onStop(uploads.Close)

	if f.Registry, err = registry.Open(ctx, registry.Options{
		DB: f.DB, Catalog: r.catalog, Access: f.Access, Uploads: uploads, Secrets: f.Secrets, Wrap: r.wrapSandboxed, Log: options.Log,
		PermitModel: r.models.Permit,
	}); err != nil {
		return err
	}
	f.onStop(f.Registry.Close)

	if f.Approvals, err = approvals.Open(ctx, approvals.Options{
		DB: f.DB, Catalog: r.catalog, Secrets: f.Secrets, Store: f.Registry, Log: options.Log,
		PublicURL: options.PublicURL, PrivateHosts: options.Uploads.PrivateHosts,
	}); err != nil {
		return err
	}
	f.onStop(f.Approvals.Close)

	calls.Audit = &core.Audit{NewID: audit.NewID, Ready: f.DB.Writable, Record: r.recorder.Record}
	calls.Quota, calls.Shared, calls.Inbox = f.quotas.Calls, f.Replica.Shared, f.Approvals
	f.Core = core.New(calls)
	f.modes = modes.New(f.Core, r.scriptLimits)

	// Its queue starts when the rack first serves HTTP.
	f.Durable = durable.New(durable.Options{DB: f.DB, Core: f.Core, Log: options.Log, Backlog: options.Durable.Backlog, Retention: options.Durable.Retention})

	if f.Knowledge, err = knowledge.New(ctx, knowledge.Options{DB: f.DB, Changed: r.catalog.Notify, Watch: options.Watch, Log: options.Log}); err != nil {
		return err
	}
	f.onStop(f.Knowledge.Close)

	f.Items = items.New(f.DB)

	f.Assistant = chat.New(chat.Options{DB: f.DB, Core: f.Core, Settings: r.models.Settings, Retention: options.Retention, Log: options.Log})
	f.onStop(f.Assistant.Close)

	return nil
}

func newMonitor(options Options) *core.Monitor {
	monitor := &core.Monitor{
		Budget: shed.New(int64(cmp.Or(options.Operation.MaxCalls, 4096))), Metrics: telemetry.NewMetrics(), Tracer: telemetry.NewTracer(Version, options.Log),
	}
	if options.Operation.LogCalls {
		monitor.Log = options.Log
	}
	return monitor
}

// newServer needs the project and the features to be open.
func (r *Rack) newServer() *server.Server {
	o := r.options
	options := server.Options{
		Services: r.opened().Services, Calls: r.monitor, Version: Version, Log: o.Log,
		Gate:            gate.Options{Token: o.Token, OIDC: o.OIDC, PublicURL: o.PublicURL, NoAuth: o.NoAuth},
		Project:         console.Project{Dir: o.Dir, Problems: r.Problems, Config: func() *config.Config { return nil }},
		Ready:           func() bool { return r.project == nil || r.project.Ready() },
		MaxRequestBytes: o.Operation.MaxRequestBytes, DrainDelay: o.Operation.DrainDelay, DrainTimeout: o.Operation.DrainTimeout,
	}
	options.Loaded = r
	if r.project != nil {
		options.Project.Config, options.Project.Servers = r.project.Config, r.project.Servers
	}
	return server.New(options)
}

func (f *features) onClose(closer func() error) { f.closers = append(f.closers, closer) }

func (f *features) onStop(stop func()) {
	f.onClose(func() error {
		stop()
		return nil
	})
}

func (f *features) close() (err error) {
	for _, closer := range slices.Backward(f.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
