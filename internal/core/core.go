// Package core holds the catalog of tools (catalog*.go), the one path that every call takes (call*.go),
// and what a model is handed of a result (handout*.go).
package core

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
)

// Options are the parts that a [Core] is made of. Any may be left out.
type Options struct {
	// Catalog can be filled while the other parts are still opening. Without one, the Core starts with no tools.
	Catalog *Catalog
	Audit   *Audit
	Monitor *Monitor
	// Quota gives a tenant's. It runs before every call, so it must be quick.
	Quota  func(ctx context.Context, tenant string) (Quota, error)
	Shared Shared
	// Without an Inbox, a tool that needs a manager's approval cannot run.
	Inbox Inbox
	// Replaying reports whether the context's calls are replays of recorded ones, which must have no effects.
	Replaying func(context.Context) bool
}

// Shared is the state that the processes of one database have in common. A part that is nil is kept in this process alone.
type Shared struct {
	// Approvals comes with the ApprovalKey that signs them.
	Approvals   ApprovalRecord
	ApprovalKey []byte
	// Buckets count tools' rates and tenants' calls a second.
	Buckets Buckets
	Results Results
}

// A Core calls the tools of a catalog. It is safe for concurrent use.
type Core struct {
	*Catalog
	options   Options
	approvals approvals
	rates     rates
	results   resultStore
	// usages maps a tenant's name to its *usage.
	usages sync.Map
}

// New returns a Core that is ready for calls.
func New(options Options) *Core {
	shared := options.Shared
	if shared.Approvals == nil {
		shared.Approvals, shared.ApprovalKey = new(localRecord), []byte(rand.Text())
	}
	return &Core{
		Catalog: cmp.Or(options.Catalog, new(Catalog)), options: options, approvals: approvals{shared.ApprovalKey, shared.Approvals},
		rates: rates{shared: shared.Buckets}, results: resultStore{shared: shared.Results},
	}
}
