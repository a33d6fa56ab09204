package registry_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/secrets"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// A process is all that one server has of its own.
type process struct {
	*registry.Registry
	t        *testing.T
	location string
	db       *store.DB
	core     *core.Core
	access   *access.Control
	secrets  *secrets.Vault
}

func start(t *testing.T, location, key, keyFile string) *process {
	t.Helper()
	p := &process{t: t, location: location, db: storetest.Open(t, location), core: core.New(core.Options{})}
	compiled, err := cache.Open()
	storetest.Must(t, err)
	p.access, err = access.New(t.Context(), p.db, access.Options{})
	storetest.Must(t, err)
	t.Cleanup(p.access.Close)
	p.secrets, err = secrets.New(p.db, key, keyFile)
	storetest.Must(t, err)
	options := registry.Options{DB: p.db, Catalog: p.core.Catalog, Access: p.access, Secrets: p.secrets}
	budget := workers.NewBudget(workers.Limits{})
	t.Cleanup(budget.Close)
	options.Uploads = upload.NewHost(upload.Options{Workers: budget, Cache: compiled, Log: slog.New(slog.DiscardHandler), PrivateHosts: []string{"127.0.0.1"}})
	t.Cleanup(options.Uploads.Close)
	p.Registry, err = registry.Open(t.Context(), options)
	storetest.Must(t, err)
	t.Cleanup(p.Close)
	return p
}

// both runs a test on each database, which has the tenants acme and birch.
func both(t *testing.T, test func(t *testing.T, p *process)) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, location string) {
		p := start(t, location, firstKey, "")
		for _, tenant := range []string{"acme", "birch"} {
			_, err := p.access.CreateTenant(operator, tenant)
			storetest.Must(t, err)
		}
		test(t, p)
	})
}

func as(tenant, user string, role tool.Role, namespaces ...string) context.Context {
	return tool.WithCaller(context.Background(), tool.Caller{Tenant: tenant, User: user, Role: role, Namespaces: namespaces})
}

var (
	operator  = as(tool.DefaultTenant, "admin", tool.RoleOperator)
	manager   = as("acme", "lead", tool.RoleManager)
	developer = as("acme", "dev", tool.RoleDeveloper)
	caller    = as("acme", "cal", tool.RoleCaller)
	stranger  = as("birch", "beta", tool.RoleManager)

	firstKey, secondKey = strings.Repeat("1f", 32), strings.Repeat("2e", 32)
)

// saying is a toolset of one tool, which returns text.
func saying(name, text string, namespaces ...string) registry.Submission {
	code := fmt.Sprintf("function execute() { return %q; }\n", text)
	return registry.Submission{Files: upload.Files{"tools/" + name + ".js": []byte(code)}, Namespaces: namespaces}
}

func (p *process) submit(ctx context.Context, name string, submission registry.Submission) registry.Submitted {
	p.t.Helper()
	submitted, err := p.Submit(ctx, name, submission)
	storetest.Must(p.t, err)
	return submitted
}

// call gives a tool's text, or its error.
func (p *process) call(ctx context.Context, name string) string {
	result, err := p.core.Call(ctx, core.Request{Tool: name, Input: json.RawMessage(`{}`)})
	if err != nil {
		return err.Error()
	}
	return result.Text()
}

func (p *process) answers(ctx context.Context, name, want string) {
	p.t.Helper()
	if got := p.call(ctx, name); !strings.HasPrefix(got, want) {
		p.t.Fatalf("%s gives %q, want %q", name, got, want)
	}
}

func (p *process) lists(ctx context.Context, want string) {
	p.t.Helper()
	var names []string
	for _, entry := range p.core.List(ctx) {
		names = append(names, entry.Name)
		if _, err := p.core.Lookup(ctx, entry.Name); err != nil {
			p.t.Error(err)
		}
	}
	if got := strings.Join(names, " "); got != want {
		p.t.Fatalf("%+v lists %q, want %q", tool.CallerFrom(ctx), got, want)
	}
}

// expect checks an error's code, where "" is success.
func (p *process) expect(code tool.Code, err error) {
	p.t.Helper()
	if err == nil && code != "" || err != nil && tool.AsError(err).Code != code {
		p.t.Fatalf("got %v, want %s", err, cmp.Or(code, "success"))
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestEveryMethodChecksRoleAndTenant(t *testing.T) {
	both(t, func(t *testing.T, p *process) {
		p.submit(manager, "set", saying("greet", "one"))
		p.submit(developer, "set", saying("greet", "two"))
		p.expect("", errOf(p.PutAgent(manager, registry.Agent{Name: "desk"})))
		p.expect("", p.PutSecret(manager, "KEY", "made-up", nil))
		for name, method := range map[string]struct {
			below context.Context
			// named is set where the method acts on something of acme's.
			named bool
			do    func(context.Context) error
		}{
			"Toolsets":      {caller, false, func(c context.Context) error { return errOf(p.Toolsets(c)) }},
			"Toolset":       {caller, true, func(c context.Context) error { return errOf(p.Toolset(c, "set")) }},
			"Source":        {caller, true, func(c context.Context) error { _, _, err := p.Source(c, "set", 1); return err }},
			"Changes":       {caller, true, func(c context.Context) error { return errOf(p.Changes(c, "set", 2)) }},
			"Submit":        {caller, false, func(c context.Context) error { return errOf(p.Submit(c, "set", saying("greet", "x"))) }},
			"PutFunction":   {caller, false, func(c context.Context) error { return errOf(p.PutFunction(c, "f", registry.Function{})) }},
			"Approve":       {developer, true, func(c context.Context) error { return errOf(p.Approve(c, "set", 2, nil)) }},
			"Reject":        {developer, true, func(c context.Context) error { return errOf(p.Reject(c, "set", 2, "")) }},
			"Rollback":      {developer, true, func(c context.Context) error { return errOf(p.Rollback(c, "set", 0)) }},
			"SetDisabled":   {developer, true, func(c context.Context) error { return errOf(p.SetDisabled(c, "set", true)) }},
			"DeleteToolset": {developer, true, func(c context.Context) error { return p.DeleteToolset(c, "set") }},
			"DeleteVersion": {developer, true, func(c context.Context) error { return p.DeleteVersion(c, "set", 2) }},
			"Agents":        {developer, false, func(c context.Context) error { return errOf(p.Agents(c)) }},
			"Agent":         {developer, true, func(c context.Context) error { return errOf(p.Agent(c, "desk")) }},
			"PutAgent":      {developer, false, func(c context.Context) error { return errOf(p.PutAgent(c, registry.Agent{Name: "a"})) }},
			"DeleteAgent":   {developer, true, func(c context.Context) error { return p.DeleteAgent(c, "desk") }},
			"Secrets":       {developer, false, func(c context.Context) error { return errOf(p.Secrets(c)) }},
			"PutSecret":     {developer, false, func(c context.Context) error { return p.PutSecret(c, "KEY", "x", nil) }},
			"DeleteSecret":  {developer, true, func(c context.Context) error { return p.DeleteSecret(c, "KEY") }},
			"RotateKey":     {manager, false, func(c context.Context) error { return errOf(p.secrets.RotateKey(c, secondKey)) }},
		} {
			if err := method.do(method.below); err == nil || tool.AsError(err).Code != tool.Denied {
				t.Errorf("%s with too low a role: %v", name, err)
			}
			for _, foreign := range []context.Context{stranger, operator} {
				if !method.named {
					break
				}
				if err := method.do(foreign); err == nil || tool.AsError(err).Code != tool.NotFound {
					t.Errorf("%s from another tenant: %v", name, err)
				}
			}
		}
		toolsets, _ := p.Toolsets(stranger)
		agents, _ := p.Agents(stranger)
		secrets, _ := p.Secrets(stranger)
		if len(toolsets)+len(agents)+len(secrets) > 0 {
			t.Error("another tenant lists", toolsets, agents, secrets)
		}
		p.lists(stranger, "")
		p.answers(caller, "greet", "one")
	})
}

func TestStorageQuota(t *testing.T) {
	testenv.Long(t)
	both(t, func(t *testing.T, p *process) {
		p.expect("", p.access.SetQuotas(operator, "acme", access.Quotas{StorageBytes: 15_000}))
		long := strings.Repeat("x", 10_000)
		p.submit(developer, "set", saying("greet", long))
		p.expect(tool.Denied, errOf(p.Submit(developer, "set", saying("greet", long+"!"))))
		p.expect(tool.Denied, p.PutSecret(manager, "KEY", long, nil))
		p.expect(tool.Denied, errOf(p.PutAgent(manager, registry.Agent{Name: "desk", Instructions: long})))
		p.submit(stranger, "set", saying("greet", long))
		p.expect("", p.DeleteVersion(manager, "set", 1))
		if v := p.submit(developer, "set", saying("greet", long)); v.Number != 2 {
			t.Errorf("got version %d, want 2", v.Number)
		}
		p.expect("", p.PutSecret(manager, "KEY", "made-up-1", nil))
		p.expect("", p.access.SetQuotas(operator, "acme", access.Quotas{StorageBytes: 1}))
		p.expect("", p.PutSecret(manager, "KEY", "made-up-2", nil))
	})
}
