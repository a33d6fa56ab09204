package upload

import (
	"log/slog"
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/internal/team/secrets"
	"github.com/toolrack/toolrack/tool"
)

// A Secret is a value that a tenant has stored.
type Secret = secrets.Secret

// settings reads an upload's toolrack.toml, under the operator's caps. Every secret that its tools hold is then
// among its Secrets, and every host among its net grants.
func (h *Host) settings(source []byte) (*config.Config, error) {
	c, err := config.ParseUpload(source)
	if err != nil {
		return nil, err
	}
	for name, t := range c.Tools {
		t.Limits = t.Limits.Within(h.options.Limits)
		c.Tools[name] = t
	}
	h.complete(&c.Project, c.References())
	for i, server := range c.Servers {
		h.complete(&c.Servers[i].Toolset, server.References())
	}
	return c, nil
}

// checkRates refuses a rate that would not hold. A version keeps one rate for each tool, the slowest, which may allow a larger burst.
func checkRates(tools []ToolSummary, settings *config.Config) (problems []diag.Problem) {
	for _, t := range tools {
		tables := settings.Tools.Matching(t.Name)
		kept := config.Merge(tables).Rate
		for _, table := range tables {
			if table.Rate.Calls > 0 && table.Rate.Calls < kept.Calls {
				problems = append(problems, diag.Problem{File: config.FileName, Line: table.Line,
					Message: t.Name + " has another rate too, and an uploaded tool can have only one. Keep one here, and have a manager add the other as a rule"})
			}
		}
	}
	return problems
}

// complete caps a toolset's limits, and makes a secret of each variable that its settings refer to.
func (h *Host) complete(own *config.Toolset, references []string) {
	own.Limits = own.Limits.Within(h.options.Limits)
	secrets := map[string]config.Secret{}
	for _, name := range references {
		secrets[name] = config.Secret{Hosts: slices.Clone(own.Allow.Net)}
	}
	maps.Copy(secrets, own.Secrets)
	own.Secrets = secrets
	for _, secret := range secrets {
		own.Allow.Net = append(own.Allow.Net, secret.Hosts...)
	}
	slices.Sort(own.Allow.Net)
	own.Allow.Net = slices.Compact(own.Allow.Net)
}

// spec gives an upload those of the stored secrets that it names, each bound to the hosts that both agree on.
func (h *Host) spec(c *config.Config, stored map[string]Secret, log *slog.Logger) (toolset.Spec, error) {
	own, values := c.Project, map[string]string{}
	own.Secrets = maps.Clone(own.Secrets)
	for name, use := range own.Secrets {
		secret, ok := stored[name]
		if !ok || use.PerUser {
			continue
		}
		values[name] = secret.Value
		if len(secret.Hosts) == 0 {
			continue
		}
		if use.Reveal {
			return toolset.Spec{}, tool.Errorf(tool.Denied,
				"the toolset asks to see the secret %s, which is stored for certain hosts only. Take reveal out of %s, or store the secret without hosts", name, config.FileName)
		}
		use.Hosts = guard.CommonHosts(use.Hosts, secret.Hosts)
		own.Secrets[name] = use
	}
	secretHosts := map[string][]string{}
	for _, name := range own.DatabaseVariables() {
		if secret, ok := stored[name]; ok {
			values[name], secretHosts[name] = secret.Value, secret.Hosts
		}
	}
	return toolset.Spec{
		Compiler: h.library, Config: own, Tools: c.Tools, Env: config.FixedEnv(values), Log: log,
		Upload: &guard.Upload{PrivateHosts: h.options.PrivateHosts, SecretHosts: secretHosts},
	}, nil
}
