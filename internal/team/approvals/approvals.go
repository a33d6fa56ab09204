// Package approvals keeps the calls that wait for a person's decision, and the rules by which a tenant's managers make them wait.
package approvals

import (
	"context"
	_ "embed"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/secrets"
)

//go:embed approvals.sql
var queryFile string

var queries = store.Queries{File: queryFile}

const (
	topicRules = "rules"

	// retention is how long a request is kept once it has expired.
	retention     = 7 * 24 * time.Hour
	pruneInterval = 10 * time.Minute
	// closePatience lets a short-lived process, such as `toolrack call`, announce what it has filed.
	closePatience = 3 * time.Second
)

// Options are what an [Inbox] is made of.
type Options struct {
	DB      *store.DB
	Catalog *core.Catalog
	// Secrets hold the webhook's address, which Store writes.
	Secrets *secrets.Vault
	Store   SecretStore
	// PrivateHosts are the private hosts that uploads may reach, and so webhooks too.
	PrivateHosts []string
	// PublicURL is the server's address, if its operator has said it.
	PublicURL string
	Log       *slog.Logger
}

// An Inbox is safe for concurrent use, and other processes may have one on the same database.
type Inbox struct {
	options     Options
	db          *store.DB
	unsubscribe func()

	living  context.Context
	stop    context.CancelFunc
	pruning sync.WaitGroup

	// mu guards sending, the number of each tenant's announcements that are under way. It is nil once the inbox is closed.
	mu         sync.Mutex
	sending    map[string]int
	announcing sync.WaitGroup
}

// Open returns the inbox of a database, and has the catalog follow its tenants' rules. Close it before the database.
func Open(ctx context.Context, options Options) (*Inbox, error) {
	unsubscribe, err := options.DB.Subscribe(ctx, topicRules, options.Catalog.RulesChanged)
	if err != nil {
		return nil, err
	}
	options.PublicURL = strings.TrimRight(options.PublicURL, "/")
	in := &Inbox{options: options, db: options.DB, unsubscribe: unsubscribe, sending: map[string]int{}}
	options.Catalog.ReadRulesWith(in.tables)
	in.living, in.stop = context.WithCancel(context.WithoutCancel(ctx))
	in.pruning.Go(in.prune)
	return in, nil
}

// Close stops the background work.
func (in *Inbox) Close() {
	in.unsubscribe()
	in.mu.Lock()
	in.sending = nil
	in.mu.Unlock()
	defer time.AfterFunc(closePatience, in.stop).Stop()
	in.announcing.Wait()
	in.stop()
	in.pruning.Wait()
}

func (in *Inbox) prune() {
	for in.pause(pruneInterval) {
		if _, err := in.db.ExecUnsynced(in.living, queries.Get("prune"), time.Now().Add(-retention)); err != nil && in.living.Err() == nil {
			in.options.Log.Warn("deleting old requests for approval failed, and will be tried again", "error", err)
		}
	}
}

// pause reports false if the inbox was closed first.
func (in *Inbox) pause(d time.Duration) bool {
	select {
	case <-in.living.Done():
		return false
	case <-time.After(d):
		return true
	}
}
