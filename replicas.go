package toolrack

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/team/durable"
	"github.com/toolrack/toolrack/internal/team/replica"
)

// Durable bounds the calls that are made with Prefer: respond-async or an Idempotency-Key. A field that is zero has its default.
type Durable struct {
	// Backlog is how many unfinished calls a tenant may have: 1,000 by default.
	Backlog int
	// Retention is how long an outcome and its key are kept: a day by default.
	Retention time.Duration
}

// openReplica readies what the processes of one database share. No queue starts until the rack serves HTTP.
func (r *Rack) openReplica(ctx context.Context, f *features) (err error) {
	options := r.options
	if f.shared, err = replica.Share(ctx, f.DB, r.core, options.Log); err != nil {
		return err
	}
	f.onStop(f.shared.Close)
	f.Durable = durable.New(durable.Options{DB: f.DB, Core: r.core, Log: options.Log, Backlog: options.Durable.Backlog, Retention: options.Durable.Retention})
	return nil
}

// linkMCP lets an old client's requests reach the replica that has its call. It runs once, when the rack first serves HTTP.
func (r *Rack) linkMCP() {
	f := r.opened()
	if f.DB == nil || !f.DB.IsPostgres() {
		return
	}
	r.mcp().Link(f.shared.Send)
	f.shared.Listen(r.mcp().Hear)
}
