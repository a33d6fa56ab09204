// Package personal gives each call the values of the credentials that are its caller's own.
//
// The values travel in the call's context as a [guard.Own]. They choose its worker, and the guard puts them into its requests.
package personal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/tool"
)

// A Keeper has the values that people have given.
type Keeper interface {
	// Value gives the caller's current value, or a [tool.ConnectionRequired] error.
	Value(ctx context.Context, caller tool.Caller, need tool.Credential) (string, error)
	// Renew gives another value in the place of one that its host has refused, or fails as Value does.
	Renew(ctx context.Context, caller tool.Caller, need tool.Credential, refused string) (string, error)
}

// ErrRefused is the cause of a failure in which a host turned the caller's credentials away before anything ran.
var ErrRefused = errors.New("the credentials were refused")

// Credentials describes the per_user secrets of a toolset, sorted by name.
func Credentials(t config.Toolset) (all []tool.Credential) {
	for _, name := range slices.Sorted(maps.Keys(t.Secrets)) {
		secret := t.Secrets[name]
		if !secret.PerUser {
			continue
		}
		credential := tool.Credential{Name: name, Hosts: slices.Compact(slices.Sorted(slices.Values(secret.Hosts))), Body: secret.Body}
		if o := secret.OAuth; o.Token != "" {
			credential.OAuth = &tool.OAuth{Authorize: o.Authorize, Token: o.Token, ClientID: o.ClientID, ClientSecretName: o.ClientSecret, Scopes: o.Scopes}
		}
		all = append(all, credential)
	}
	return all
}

// Needs are the credentials of one toolset or server, and where their values are found. Without any, it wraps nothing.
type Needs struct {
	credentials []tool.Credential
	// keeper is nil without a database, and env for an upload.
	keeper Keeper
	env    *config.Env
}

// OfProject returns the needs of the operator's own tools. env has the local user's values, and the clients' secrets.
func OfProject(credentials []tool.Credential, keeper Keeper, env *config.Env) Needs {
	if env == nil {
		env = &config.Env{}
	}
	return Needs{keeper: keeper, env: env, credentials: completed(credentials, false, func(_ context.Context, o tool.OAuth) (string, error) {
		if value, _ := env.Lookup(o.ClientSecretName); value != "" {
			return value, nil
		}
		return "", tool.Errorf(tool.Unavailable, "the OAuth client's secret %s is not set. The operator can put it in %s", o.ClientSecretName, config.EnvFileName)
	})}
}

// OfUpload returns the needs of a tenant's tools.
func OfUpload(credentials []tool.Credential, keeper Keeper, clientSecret func(context.Context, tool.OAuth) (string, error)) Needs {
	return Needs{keeper: keeper, credentials: completed(credentials, true, clientSecret)}
}

func completed(credentials []tool.Credential, uploaded bool, clientSecret func(context.Context, tool.OAuth) (string, error)) []tool.Credential {
	credentials = slices.Clone(credentials)
	for i, c := range credentials {
		if credentials[i].Uploaded = uploaded; c.OAuth != nil && c.OAuth.ClientSecretName != "" {
			client := *c.OAuth
			client.ClientSecret = func(ctx context.Context) (string, error) { return clientSecret(ctx, client) }
			credentials[i].OAuth = &client
		}
	}
	return credentials
}

// Tool returns t as one that acts as its caller.
func (n Needs) Tool(t tool.Tool) tool.Tool {
	if len(n.credentials) == 0 {
		return t
	}
	t.Credentials, t.Run = n.credentials, n.Run(t.Run)
	t.CheckCaller = func(ctx context.Context) error {
		_, err := n.own(ctx)
		return err
	}
	if check := t.CheckInput; check != nil {
		t.CheckInput = func(ctx context.Context, call tool.Call) error {
			// The check runs the tool's code, so it belongs in the caller's worker. What is lacking is told when the call is to run.
			own, _ := n.own(ctx)
			_, err := as(ctx, own, call, func(ctx context.Context, call tool.Call) (tool.Result, error) { return tool.Result{}, check(ctx, call) })
			return err
		}
	}
	return t
}

// Run returns a function that fails before run is called, unless its caller has given every credential.
func (n Needs) Run(run tool.Func) tool.Func {
	if len(n.credentials) == 0 {
		return run
	}
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		own, err := n.own(ctx)
		if err != nil {
			return tool.Result{}, err
		}
		var refusals guard.Refusals
		result, err := as(refusals.Watch(ctx), own, call, run)
		if own == nil {
			return result, err
		} else if !errors.Is(err, ErrRefused) {
			return n.afterRefusals(ctx, own, &refusals, result, err)
		}
		if own, err = n.renewed(ctx, own, err); err != nil {
			return tool.Result{}, err
		}
		return as(ctx, own, call, run)
	}
}

// renewed replaces the values that a host has refused. If none can be replaced, it says why the first cannot.
func (n Needs) renewed(ctx context.Context, refused *guard.Own, refusal error) (*guard.Own, error) {
	caller, own := tool.CallerFrom(ctx), &guard.Own{Person: refused.Person, Values: maps.Clone(refused.Values)}
	var failure error
	for _, credential := range n.credentials {
		old := refused.Values[credential.Name]
		if n.fromEnv(caller, credential) != "" {
			continue
		}
		if value, err := n.keeper.Renew(ctx, caller, credential, old); err == nil {
			own.Values[credential.Name] = value
		} else if failure == nil {
			failure = err
		}
	}
	if own.Equal(refused) {
		return nil, cmp.Or(failure, refusal)
	}
	return own, nil
}

// A Forward asks a server for a prompt or a resource.
type Forward = func(ctx context.Context, method string, call tool.Call) (json.RawMessage, error)

// Forward is [Needs.Run] for a prompt or a resource.
func (n Needs) Forward(forward Forward) Forward {
	if len(n.credentials) == 0 {
		return forward
	}
	return func(ctx context.Context, method string, call tool.Call) (json.RawMessage, error) {
		result, err := n.Run(func(ctx context.Context, call tool.Call) (result tool.Result, err error) {
			result.Value, err = forward(ctx, method, call)
			return result, err
		})(ctx, call)
		return result.Value, err
	}
}

// own finds the values of the context's caller. With an error it still gives those before the one that is lacking.
// It gives nil in a replay, which sends nothing, and runs for somebody else than the recorded caller.
func (n Needs) own(ctx context.Context) (*guard.Own, error) {
	if replay.Playing(ctx) {
		return nil, nil
	}
	caller := tool.CallerFrom(ctx)
	own := &guard.Own{Person: caller.Person, Values: make(map[string]string, len(n.credentials))}
	for _, credential := range n.credentials {
		value, err := n.value(ctx, caller, credential)
		if err != nil {
			return own, err
		}
		own.Values[credential.Name] = value
	}
	return own, nil
}

func (n Needs) value(ctx context.Context, caller tool.Caller, credential tool.Credential) (string, error) {
	if caller.Person == "" && !isLocal(caller) {
		return "", tool.Errorf(tool.Denied, "%s is each person's own, and the caller %s names no person. Set Person in its tool.Caller", credential.Name, caller.User)
	}
	if value := n.fromEnv(caller, credential); value != "" {
		return value, nil
	}
	if n.keeper == nil {
		return "", NotKept(credential)
	}
	value, err := n.keeper.Value(ctx, caller, credential)
	if err != nil && n.isAuthor(caller) && credential.Server == "" {
		failure := *tool.AsError(err)
		failure.Message += "\nAs the local user, you can also put " + credential.Name + " in " + config.EnvFileName
		return "", &failure
	}
	return value, err
}

// NotKept is the error for a credential where there is no database.
func NotKept(credential tool.Credential) error {
	return tool.Errorf(tool.ConnectionRequired, "this tool needs your own %s, and there is no database to keep one in", credential.Name)
}

// isAuthor reports whether the project's environment is the caller's own.
func (n Needs) isAuthor(caller tool.Caller) bool {
	return isLocal(caller) && n.env != nil
}

// isLocal also holds for a request without a token to a server that asks for none. Quotas bind that one, so it is not marked Local.
func isLocal(caller tool.Caller) bool {
	return caller.Person == "" && (caller.Local || caller.Role == tool.RoleOperator && caller.User == "local")
}

func (n Needs) fromEnv(caller tool.Caller, credential tool.Credential) (value string) {
	if n.isAuthor(caller) {
		value, _ = n.env.Lookup(credential.Name)
	}
	return value
}
