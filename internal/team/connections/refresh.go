package connections

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

const (
	// leaseTime is how long others wait for a process that has died while refreshing.
	leaseTime = providerTimeout + 10*time.Second
	leasePoll = 50 * time.Millisecond
	// restAfterRenewal keeps a host that answers every request with 401 from causing a refresh at each call.
	restAfterRenewal = 30 * time.Second
)

// errOvertaken says that the row has changed, and is to be read again.
var errOvertaken = errors.New("overtaken")

// refresh returns the value that follows a revision. A provider may take a second use of a refresh token for theft,
// so the calls of one process share a flight, and processes take a lease on the row.
func (k *Keeper) refresh(ctx context.Context, who owner, need tool.Credential, revision string) (string, error) {
	flight := k.refreshes.DoChan(revision+destinationOf(need).id(), func() (any, error) {
		// The provider's answer must be stored even if every caller has left.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*leaseTime)
		defer cancel()
		return k.awaitRefresh(ctx, who, need, revision)
	})
	select {
	case result := <-flight:
		if result.Err != nil {
			// Each call fills in an error of its own.
			failure := *tool.AsError(result.Err)
			return "", &failure
		}
		return result.Val.(string), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (k *Keeper) awaitRefresh(ctx context.Context, who owner, need tool.Credential, revision string) (string, error) {
	failures := int64(-1)
	for {
		held, err := k.current(ctx, who, need)
		switch {
		case err != nil:
			return "", err
		case held.revision != revision:
			return held.grant.Value, nil
		case failures >= 0 && held.failures > failures:
			return "", k.notRefreshed(ctx, who, held, "it failed when another server asked a moment ago")
		}
		failures = held.failures
		if time.Now().Before(held.lease) {
			time.Sleep(leasePoll)
		} else if err := k.refreshNow(ctx, who, need, held); err != nil && !errors.Is(err, errOvertaken) {
			return "", err
		}
	}
}

// refreshNow stores the provider's answer, which may be that the grant is revoked.
func (k *Keeper) refreshNow(ctx context.Context, who owner, need tool.Credential, held *row) error {
	k.unsaved.RLock()
	defer k.unsaved.RUnlock()
	db, now := k.options.DB, time.Now()
	taken, err := db.ExecUnsynced(ctx, queries.Get("take_lease"), who.tenant, held.key, held.revision, now.Add(leaseTime), now, held.failures)
	if taken == 0 {
		return cmp.Or(err, errOvertaken)
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), now.Add(leaseTime))
	defer cancel()

	old := held.grant
	next, err := k.requestToken(ctx, need, old.Client, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.Refresh}})
	if err != nil && !revokes(err, old.Client) {
		_, _ = db.ExecUnsynced(ctx, queries.Get("refresh_failed"), who.tenant, held.key, held.revision) // Otherwise the lease runs out.
		return k.notRefreshed(ctx, who, held, reason(err))
	} else if err == nil {
		if next.Refresh = cmp.Or(next.Refresh, old.Refresh); !old.due() {
			next.Renewed = time.Now()
		}
	}
	// The old refresh token may be spent, so a database that stumbles is asked again.
	for {
		if err := k.storeRefreshed(ctx, who, held, next); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(10 * leasePoll)
	}
}

// storeRefreshed changes nothing if the person has removed or replaced the value in the meantime.
func (k *Keeper) storeRefreshed(ctx context.Context, who owner, held *row, next grant) error {
	return k.options.DB.Write(ctx, func(tx *store.Tx) error {
		s, err := k.seal(ctx, tx, who.tenant, held.key, next)
		if err != nil {
			return err
		}
		tx.Announce(access.TopicConnections, who.tenant)
		_, err = tx.Exec(ctx, queries.Get("refreshed"), who.tenant, held.key, held.revision, next.ends(), s.keyID, s.bytes, rowBytes+len(s.bytes), rand.Text())
		return err
	})
}

func (k *Keeper) notRefreshed(ctx context.Context, who owner, held *row, why string) error {
	return tool.Errorf(tool.Unavailable, "%s did not renew your %s: %s. You are still connected, so try again later. If it goes on, connect again at %s",
		hostOf(held.grant.Client.Token), held.Name, why, k.link(ctx, who, held.destination))
}
