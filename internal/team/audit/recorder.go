package audit

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

// A Recorder turns the outcomes of calls into entries of a log.
type Recorder struct {
	Log *Log
	// StoredSecrets knows the values of a tenant's secrets in the database.
	StoredSecrets func(ctx context.Context, tenant string) (guard.Redactor, error)

	projectSecrets atomic.Pointer[guard.Redactor]
}

// LearnSecrets has the values of the project's secrets kept out of the audit log.
// While the settings cannot be read, the values that are known stay.
func (r *Recorder) LearnSecrets(dir string, c *config.Config) {
	env, err := config.LoadEnv(dir)
	if c == nil || err != nil {
		return
	}
	var values []string
	for _, toolset := range c.AllToolsets() {
		for name := range toolset.Secrets {
			value, _ := env.Lookup(name)
			values = append(values, value)
		}
	}
	redactor := guard.NewRedactor(values...)
	r.projectSecrets.Store(&redactor)
}

// storedToken finds the tokens that toolrack makes for people and their clients, whose values it does not keep.
var storedToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`tr[kar]_[A-Z2-7]{8,}(\.\d+\.[A-Z2-7]+)?`) })

// A redaction makes the texts of one call fit for the log.
type redaction struct {
	redactor guard.Redactor
	// withheld is set when the tenant's secrets are not known.
	withheld bool
}

func (r redaction) json(value []byte) string { return r.finish(r.redactor.Excerpt(value, MaxText)) }

func (r redaction) text(text string, limit int) string {
	if text == "" {
		return ""
	}
	return r.finish(r.redactor.ExcerptString(text, limit))
}

func (r redaction) finish(excerpt string) string {
	if r.withheld {
		return "[withheld: the tenant's secrets could not be read, to redact them]"
	}
	if strings.Contains(excerpt, "trk_") || strings.Contains(excerpt, "tra_") || strings.Contains(excerpt, "trr_") {
		return storedToken().ReplaceAllLiteralString(excerpt, "[redacted]")
	}
	return excerpt
}

// Record writes an outcome to the audit log, without credentials or any secret of the caller's tenant.
func (r *Recorder) Record(ctx context.Context, outcome core.Outcome) error {
	caller, origin := tool.CallerFrom(ctx), outcome.Entry.Origin
	redactor, err := r.StoredSecrets(ctx, caller.Tenant)
	if own := r.projectSecrets.Load(); own != nil && caller.Tenant == tool.DefaultTenant {
		redactor = redactor.With(*own)
	}
	redact := redaction{redactor.With(outcome.Own).ForCall(outcome.Input), err != nil}
	call := Call{
		ID: outcome.ID, Tenant: caller.Tenant, User: caller.User, Agent: caller.Agent,
		Tool: outcome.Entry.Name, Toolset: origin.Toolset, Version: int64(origin.Version),
		Duration: outcome.Duration, Hosts: outcome.Hosts, ApprovedBy: outcome.ApprovedBy, DeniedBy: outcome.DeniedBy,
		Input: redact.json(outcome.Input), Details: detailsOf(outcome, redact), namespaces: namespacesToRead(caller, outcome),
	}
	if outcome.Failure != nil {
		call.Code, call.Message = outcome.Failure.Code, redact.text(outcome.Failure.Message, MaxText)
	} else {
		call.Result = redact.json(outcome.Result)
	}
	return r.Log.Record(call)
}
