// Package connections keeps each person's own credentials: the values that they paste, and the accounts that they connect by OAuth.
//
// Every method acts for one caller and reaches nobody else's, whatever the role. Only [Keeper.Value] and [Keeper.Renew] give out a value.
package connections

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/secrets"
	"github.com/toolrack/toolrack/tool"
)

//go:embed connections.sql
var queryFile string

var queries = store.Queries{File: queryFile}

const (
	// PagePath is the console's page of a person's connections. That of one connection adds a slash and its id.
	PagePath = "/console/me/connections"

	// maxRemembered bounds the people of one tenant whose values are in memory.
	maxRemembered = 10_000
)

// Options are what a [Keeper] is made of.
type Options struct {
	DB    *store.DB
	Vault *secrets.Vault
	// Needs gives the credentials that the tools of the context's caller need.
	Needs func(context.Context) []core.Need
	// PublicURL starts the links of calls that did not come over HTTP. It may be empty.
	PublicURL string
	// PrivateHosts are the private hosts that the operator lets uploads reach.
	PrivateHosts []string
}

// A Keeper is safe for concurrent use, and other processes may have one on the same database.
type Keeper struct {
	options     Options
	unsubscribe func()
	refreshes   singleflight.Group
	// unsaved is held for reading while a provider may have replaced a refresh token that is not stored yet.
	unsaved sync.RWMutex

	mu sync.RWMutex
	// remembered holds rows by tenant and person. Nothing changes a slice once it is there.
	remembered map[string]map[string][]row
	// changes counts them, so that a reading which one overtook is not remembered.
	changes uint64
}

// New returns the keeper of a database.
func New(ctx context.Context, options Options) (k *Keeper, err error) {
	k = &Keeper{options: options, remembered: map[string]map[string][]row{}}
	if k.unsubscribe, err = options.DB.Subscribe(ctx, access.TopicConnections, k.forget); err != nil {
		return nil, err
	}
	return k, nil
}

// Close waits until the refreshes that are under way have been stored. It leaves the database open.
func (k *Keeper) Close() {
	k.unsaved.Lock()
	defer k.unsaved.Unlock()
	k.unsubscribe()
}

// Value returns the caller's own value, refreshed if it is about to expire. It usually reads no database.
// Without one, the error is [tool.ConnectionRequired]. When the provider does not refresh it just now, it is [tool.Unavailable].
func (k *Keeper) Value(ctx context.Context, caller tool.Caller, need tool.Credential) (string, error) {
	who := ownerOf(caller)
	k.mu.RLock()
	held := serving(k.remembered[who.tenant][who.person], need)
	k.mu.RUnlock()
	// A refusal never comes from memory, since the person may have connected through another replica a moment ago.
	if held == nil || held.ended() {
		var err error
		if held, err = k.current(ctx, who, need); err != nil {
			return "", err
		}
	}
	return k.valueOf(ctx, who, need, held)
}

func (k *Keeper) valueOf(ctx context.Context, who owner, need tool.Credential, held *row) (string, error) {
	if !held.grant.due() {
		return held.grant.Value, nil
	}
	value, err := k.refresh(ctx, who, need, held.revision)
	if err != nil && tool.AsError(err).Code == tool.Unavailable && time.Now().Before(held.grant.Expires) {
		return held.grant.Value, nil
	}
	return value, err
}

// Renew is for a value that its host has answered with 401. It returns another one, and fails as [Keeper.Value] does.
// However many calls report one value, it is refreshed once. Nothing is removed, since the host may be mistaken.
func (k *Keeper) Renew(ctx context.Context, caller tool.Caller, need tool.Credential, refused string) (string, error) {
	who := ownerOf(caller)
	held, err := k.current(ctx, who, need)
	switch {
	case err != nil:
		return "", err
	case held.grant.Value != refused:
		return k.valueOf(ctx, who, need, held)
	case held.grant.Refresh == "" || time.Since(held.grant.Renewed) < restAfterRenewal:
		return "", k.required(ctx, who, need, held, "your %s was refused by %s. Connect it again")
	}
	return k.refresh(ctx, who, need, held.revision)
}

// current reads the row that a call may use now.
func (k *Keeper) current(ctx context.Context, who owner, need tool.Credential) (*row, error) {
	k.mu.RLock()
	changes := k.changes
	k.mu.RUnlock()
	rows, err := who.rows(ctx, k.options.DB)
	if err != nil {
		return nil, err
	}
	held := serving(rows, need)
	switch {
	case held == nil && slices.ContainsFunc(rows, func(r row) bool { return r.Name == need.Name }):
		return nil, k.required(ctx, who, need, held, "your %s was given for other hosts, another sign-in or a narrower use, and this tool sends it to %s. If you trust that, connect it")
	case held == nil:
		return nil, k.required(ctx, who, need, held, "this tool needs your own %s, which it sends to %s. Connect it")
	case held.ended():
		return nil, k.required(ctx, who, need, held, "your %s for %s has expired or been revoked. Connect it again")
	}
	whole := true
	for i := range rows {
		r := &rows[i]
		if err := k.open(who.tenant, who.rowID(r.destination), r.sealed, &r.grant); err != nil && r == held {
			return nil, err
		} else if err != nil {
			whole = false
		}
	}
	if whole {
		k.remember(who, rows, changes)
	}
	return held, nil
}

// required fills the secret's name and hosts into format, and adds the link. useless is the row that did not do, if there is one.
func (k *Keeper) required(ctx context.Context, who owner, need tool.Credential, useless *row, format string) error {
	link := k.link(ctx, who, destinationOf(need))
	message := fmt.Sprintf(format, need.Name, strings.Join(need.Hosts, ", ")) + " at " + link
	if strings.HasPrefix(link, PagePath) && tool.CallerFrom(ctx).Local {
		message += " in the console, which this starts: toolrack serve --no-auth"
	}
	settled := func(ctx context.Context) bool {
		held, err := k.current(ctx, who, need)
		return err == nil && (useless == nil || held.revision != useless.revision)
	}
	return &tool.Error{Code: tool.ConnectionRequired, Message: message, URL: link, Settled: settled}
}

// link gives no power. Its page acts for whoever is signed in, and the mark only lets it turn away everyone else.
func (k *Keeper) link(ctx context.Context, who owner, to destination) string {
	return cmp.Or(core.BaseFrom(ctx), strings.TrimRight(k.options.PublicURL, "/")) + PagePath + "/" + to.id() + "?for=" + who.mark(to.id())
}

// CheckLink refuses the mark of a link that was made for someone other than the context's caller.
func CheckLink(ctx context.Context, id, mark string) error {
	if caller := tool.CallerFrom(ctx); mark != ownerOf(caller).mark(id) {
		return tool.Errorf(tool.Denied, "This link was made for someone else, and you are signed in as %s. "+
			"If it came from your own call, sign in here the way that your client does, and open it again.", caller.User)
	}
	return nil
}

func (k *Keeper) remember(who owner, rows []row, changes uint64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if changes != k.changes {
		return
	}
	if people := k.remembered[who.tenant]; people == nil || len(people) >= maxRemembered {
		k.remembered[who.tenant] = map[string][]row{}
	}
	k.remembered[who.tenant][who.person] = rows
}

func (k *Keeper) forget(tenant string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.changes++
	delete(k.remembered, tenant)
}
