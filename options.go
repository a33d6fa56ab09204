package toolrack

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

// Options say what a [Rack] holds and who may reach it.
type Options struct {
	// Dir is the project's folder. When it is empty, the rack has Go tools only.
	Dir string
	// Tools are served to everyone, beside the project's, which belong to the tenant [tool.DefaultTenant].
	Tools []tool.Tool
	// Middleware wraps every tool, Go or JavaScript. The first stands outermost, and the plugins' inside them all.
	Middleware []tool.Middleware
	// Plugins are started by [Open] and stopped by [Rack.Close].
	Plugins []Plugin

	// Watch makes edits to the project take effect while the rack is open, and logs the problems of each load.
	Watch bool
	// Warm starts the workers at once, in the background, rather than at the first call.
	Warm bool
	// Fresh loads every tool again, rather than trusting what an earlier load recorded.
	Fresh bool

	// DB is a postgres:// URL or the path of a SQLite file, for the registry, tokens and the audit log.
	// By default it is [DefaultDB] in Dir. A rack without a Dir has none by default; see also [NoDB].
	DB string
	// NeedDB fails [Open] for a read-only project, which otherwise gets a warning and no database.
	NeedDB bool
	// Retention is how long the audit log keeps calls, and the assistant unused conversations. With zero, this rack deletes none.
	Retention time.Duration
	// Key, of 64 hex digits, encrypts stored secrets. Without it, SQLite's is made when first needed, in a file beside the database.
	Key string
	// Uploads bound the toolsets that tenants upload.
	Uploads Uploads
	// Durable bounds the calls that are stored.
	Durable Durable

	// Token is the operator's bearer token for [Rack.Handler], which also takes the tokens in the database.
	Token string
	// OIDC, if set, has [Rack.Handler] take an identity provider's tokens too.
	OIDC *OIDC
	// OIDCClient, with OIDC, lets people sign in to the console at that provider.
	OIDCClient OIDCClient
	// PublicURL is the address at which clients reach [Rack.Handler]. By default it is told from each request.
	PublicURL string
	// NoAuth lets a request without a token act as the operator, if it comes over loopback and names a loopback host.
	NoAuth bool

	// Operation says how the server sheds load, stops, and logs calls.
	Operation Operation

	// Log takes what tools print, and notes about reloading. Nil is [slog.Default].
	Log *slog.Logger
	// Progress is a terminal on which to show package downloads, or nil.
	Progress io.Writer
}

// Uploads are the operator's settings for the toolsets in the registry. A field that is zero has its default.
type Uploads struct {
	// Limits cap those that an upload sets for itself. By default they are a project's default limits.
	Limits Limits
	// PrivateHosts are the private names, addresses and ranges, such as 10.1.0.0/16, that an upload's grants may name.
	PrivateHosts []string
	// MaxWorkers bounds the workers of all uploads, together with those that the project starts for namespaces: 64 by default.
	MaxWorkers int
	// Idle is how long such a worker stays without a call: 5 minutes by default.
	Idle time.Duration
}

// Durable bounds the calls that are made with Prefer: respond-async or an Idempotency-Key. A field that is zero has its default.
type Durable struct {
	// Backlog is how many unfinished calls a tenant may have: 1,000 by default.
	Backlog int
	// Retention is how long an outcome and its key are kept: a day by default.
	Retention time.Duration
}

// Operation is how a server behaves under load and as it stops. A field that is zero has its default.
type Operation struct {
	// MaxCalls bounds the calls in flight of all tenants together: 4,096 by default. A local caller's do not count.
	MaxCalls int
	// MaxRequestBytes bounds the bodies of the requests in flight: 256 MB by default.
	MaxRequestBytes int64
	// DrainDelay is how long [Rack.Serve] still takes requests after /readyz has begun to fail: none by default.
	DrainDelay time.Duration
	// DrainTimeout is how long running calls then get: 25 seconds by default.
	DrainTimeout time.Duration
	// LogCalls writes a line to [Options.Log] for every call, without its input or result.
	LogCalls bool
}

// Limits are those of toolrack.toml, with sizes in bytes.
type Limits = config.Limits

// OIDC says whose tokens to accept, and how their claims give a tenant and a role.
type OIDC = access.OIDC

// An OIDCClient is the console's registration with the identity provider.
// Its redirect address is /console/oidc/callback under [Options.PublicURL].
type OIDCClient struct {
	// Secret is empty for a public client.
	ID, Secret string
	// Scopes are asked for beside openid, profile and email.
	Scopes []string
}

func (o Options) check() error {
	if address, err := url.Parse(o.PublicURL); o.PublicURL != "" &&
		(err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || strings.ContainsAny(o.PublicURL, "?#")) {
		return fmt.Errorf("the public URL must be one such as https://tools.example.com, not %q", o.PublicURL)
	}
	if o.OIDCClient.ID != "" && o.OIDC == nil {
		return errors.New("an OIDC client needs an issuer and an audience too")
	}
	if o.Durable.Backlog < 0 || o.Durable.Retention < 0 {
		return fmt.Errorf("the backlog and retention of durable calls cannot be %d and %v", o.Durable.Backlog, o.Durable.Retention)
	}
	if o.Operation.MaxCalls < 0 || o.Operation.MaxRequestBytes < 0 {
		return errors.New("a bound on the calls or bytes in flight cannot be negative")
	}
	if o.Uploads.MaxWorkers < 0 {
		return fmt.Errorf("the number of workers for uploads cannot be %d", o.Uploads.MaxWorkers)
	}
	for _, host := range o.Uploads.PrivateHosts {
		if _, err := netip.ParsePrefix(host); err == nil {
			continue
		}
		if _, err := config.ParseGrant("net", host); err != nil {
			return fmt.Errorf("the private hosts for uploads: %w", err)
		}
	}
	return nil
}
