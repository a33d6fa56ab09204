// Package access says who a bearer token stands for, and keeps the tenants and tokens that decide it.
//
// Each method but [Control.Authenticate] and [Control.EnsureOperator] acts as the context's [tool.Caller] and checks
// its role and tenant. An empty tenant means the caller's own.
package access

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

//go:embed access.sql
var queryFile string

var queries = store.Queries{File: queryFile}

// The topics that this package announces changes under.
const (
	// TopicTokens says that a token was revoked.
	TopicTokens = "tokens"
	// TopicTenants says that a tenant was made, or that its settings changed.
	TopicTenants = "tenants"
	// TopicConnections says that a person's own credentials have changed.
	TopicConnections = "connections"
)

const (
	operatorName  = "operator"
	maxIdentities = 100_000
)

// ErrBadToken is in the chain of the error for a token that is unknown, expired or revoked: HTTP's 401.
var ErrBadToken = errors.New("bad token")

func badToken(reason string) error {
	return &tool.Error{Code: tool.Denied, Message: reason, Cause: ErrBadToken}
}

// An Identity is who a token stands for. An Agent is the only one that the token may be used with.
// Namespaces and IssuedBy are shared, and must not be changed.
type Identity struct {
	tool.Caller
	// TokenID is empty unless the token is a stored one.
	TokenID string
	// Expires is zero for never.
	Expires time.Time
	// Endpoint, if set, is the only path at which the token is good, or [AnyMCP].
	Endpoint string
	// Stale is set for a token that starts with [GrantPrefix]. After then it starts no request, while those under way last until Expires.
	Stale time.Time

	// noted is set for a stored token, and shared by the copies of its identity.
	noted *atomic.Int64
}

// Options configure a [Control].
type Options struct {
	// OperatorToken is accepted as the operator's, and is not stored.
	OperatorToken string
	// OIDC, if set, accepts an identity provider's tokens too.
	OIDC *OIDC
}

type digest = [sha256.Size]byte

// A Control authenticates and administers. It is safe for concurrent use.
type Control struct {
	db          *store.DB
	operator    digest // zero when no token was given
	provider    *provider
	granted     func(context.Context, string) (Identity, bool, error)
	unsubscribe func()
	uses        uses

	mu sync.RWMutex
	// identities holds good tokens only, so that guesses take no memory.
	identities map[digest]Identity
	// revocations counts them, so that a lookup which one overtook is not remembered.
	revocations uint64
}

// New returns the access control of a database.
func New(ctx context.Context, db *store.DB, options Options) (c *Control, err error) {
	c = &Control{db: db, uses: uses{db: db}, identities: map[digest]Identity{}}
	if options.OperatorToken != "" {
		c.operator = sha256.Sum256([]byte(options.OperatorToken))
	}
	if options.OIDC != nil {
		if c.provider, err = newProvider(*options.OIDC); err != nil {
			return nil, err
		}
	}
	if c.unsubscribe, err = db.Subscribe(ctx, TopicTokens, c.forget); err != nil {
		return nil, err
	}
	return c, nil
}

// Close ends the use of c. It leaves the database open.
func (c *Control) Close() {
	c.unsubscribe()
	c.uses.close()
}

// Authenticate returns who a bearer token stands for. See [ErrBadToken].
func (c *Control) Authenticate(ctx context.Context, token string) (identity Identity, err error) {
	// Only digests are compared, so the time that it takes tells nothing of a token.
	hash := sha256.Sum256([]byte(token))
	if hash == c.operator {
		return Identity{Caller: operatorCaller()}, nil
	}
	c.mu.RLock()
	identity, known := c.identities[hash]
	revocations := c.revocations
	c.mu.RUnlock()
	if !known {
		if identity, err = c.identify(ctx, token, hash); err != nil {
			return Identity{}, err
		}
		c.remember(hash, identity, revocations)
	}
	now := time.Now()
	if !identity.Expires.IsZero() && !now.Before(identity.Expires) {
		return Identity{}, badToken("the token has expired")
	}
	if identity.noted != nil {
		c.uses.note(identity.TokenID, identity.noted, now)
	}
	return identity, nil
}

var operatorCaller = sync.OnceValue((&Token{Tenant: tool.DefaultTenant, User: operatorName, Role: tool.RoleOperator}).caller)

func (c *Control) identify(ctx context.Context, secret string, hash digest) (Identity, error) {
	switch {
	case strings.HasPrefix(secret, tokenPrefix):
		t, found, err := store.One(ctx, c.db, queries.Get("select_tokens", "by_hash"), (*Token).fields, hash[:])
		if found || err != nil {
			return Identity{Caller: t.caller(), TokenID: t.ID, Expires: t.Expires, noted: new(atomic.Int64)}, err
		}
	case c.granted != nil && strings.HasPrefix(secret, GrantPrefix):
		if identity, found, err := c.granted(ctx, secret); found || err != nil {
			if identity.TokenID != "" {
				identity.noted = new(atomic.Int64) // To use a client is to use the token that allowed it.
			}
			return identity, err
		}
	case c.provider != nil && strings.Count(secret, ".") == 2:
		identity, err := c.provider.verify(ctx, secret)
		if err != nil {
			return Identity{}, err
		}
		_, found, err := store.One(ctx, c.db, queries.Get("tenant"), (*Tenant).fields, identity.Tenant)
		if err == nil && !found {
			err = tool.Errorf(tool.Denied, "the token is for the tenant %q, which the operator has not created", identity.Tenant)
		}
		return identity, err
	}
	return Identity{}, badToken("the token is unknown or has been revoked")
}

func (c *Control) remember(hash digest, identity Identity, revocations uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if revocations != c.revocations {
		return
	}
	for other := range c.identities {
		if len(c.identities) < maxIdentities {
			break
		}
		delete(c.identities, other)
	}
	c.identities[hash] = identity
}

func (c *Control) forget(tenant string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.revocations++
	for hash, identity := range c.identities {
		if identity.Tenant == tenant && identity.revocable() {
			delete(c.identities, hash)
		}
	}
}
