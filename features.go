package toolrack

import (
	"context"
	"errors"
	"slices"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/data/items"
	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/internal/team/replica"
)

// features are the parts of a rack that live in its database. Without a database they are all nil.
type features struct {
	rest.Services
	shared *replica.State
	quotas *quotas
	// closers run in reverse order.
	closers []func() error
}

// openFeatures is the one place where a feature is constructed, and says how it is closed. It runs while the
// project loads, and at every start of call and mcp, so a feature leaves what takes time to its first use.
func (r *Rack) openFeatures(ctx context.Context, f *features) (err error) {
	options := r.options
	if f.DB, err = openDatabase(ctx, options); f.DB == nil {
		return err
	}
	f.onClose(f.DB.Close)

	f.Audit = audit.New(f.DB, audit.Options{Retention: options.Retention, Room: roomForCalls(f.DB)})
	f.onStop(f.Audit.Close)

	if f.Access, err = access.New(ctx, f.DB, access.Options{OperatorToken: options.Token, OIDC: options.OIDC}); err != nil {
		return err
	}
	f.onStop(f.Access.Close)

	f.quotas = &quotas{access: f.Access}
	unsubscribe, err := f.DB.Subscribe(ctx, access.TopicTenants, f.quotas.forget)
	if err != nil {
		return err
	}
	f.onStop(unsubscribe)
	r.core.Oversee(core.Oversight{NewID: audit.NewID, Ready: f.DB.Writable, Quota: f.quotas.calls, Record: r.record})
	if err := r.openReplica(ctx, f); err != nil {
		return err
	}

	compiled, err := cache.Open()
	if err != nil {
		return err
	}
	uploads := upload.NewHost(upload.Options{
		Cache: compiled, Log: options.Log, Limits: options.Uploads.Limits, PrivateHosts: options.Uploads.PrivateHosts, Workers: r.workers,
	})
	f.onStop(uploads.Close)

	if f.Registry, err = registry.Open(ctx, registry.Options{
		DB: f.DB, Core: r.core, Access: f.Access, Uploads: uploads, Key: options.Key, KeyFile: keyFile(options, f.DB), Wrap: r.wrap, Log: options.Log,
		PermitModel: r.permitModel,
	}); err != nil {
		return err
	}
	f.onStop(f.Registry.Close)

	if f.Knowledge, err = knowledge.New(ctx, knowledge.Options{DB: f.DB, Changed: r.core.Notify, Watch: options.Watch, Log: options.Log}); err != nil {
		return err
	}
	f.onStop(f.Knowledge.Close)

	f.Items = items.New(f.DB)

	f.Assistant = chat.New(chat.Options{DB: f.DB, Core: r.core, Settings: r.chatSettings, Retention: options.Retention, Log: options.Log})
	f.onStop(f.Assistant.Close)

	return nil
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
