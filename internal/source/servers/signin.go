package servers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/source/personal"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	// signInTool is the tool that a server gains when it lists its own only to a person who has signed in.
	signInTool = "sign_in"
	// longestChallenge bounds what is kept of a WWW-Authenticate header.
	longestChallenge = 2 << 10
)

// A SignIn is what a remote server asks of its callers.
type SignIn struct {
	// Challenge is its WWW-Authenticate header. It is empty where the settings have a per_user secret to send.
	Challenge string `json:"challenge,omitempty"`
	// ToList says that it shows its tools to nobody else.
	ToList bool `json:"toList,omitempty"`
	// Tools are otherwise the listed names of those that have asked for it, sorted. Anyone may still call the rest.
	Tools []string `json:"tools,omitempty"`
}

// Narrow returns those of a server's credentials that one tool needs, or without a name its prompts and resources. l may be nil.
func (l *Listing) Narrow(credentials []tool.Credential, name string) []tool.Credential {
	if l == nil || l.SignIn == nil || l.SignIn.ToList || name != "" && slices.Contains(l.SignIn.Tools, tool.ListedName(name)) {
		return credentials
	}
	return slices.DeleteFunc(slices.Clone(credentials), func(c tool.Credential) bool { return c.Server != "" })
}

// signInName is the name of the credential of a server that asks for OAuth. Two servers of one name do not share it.
func signInName(server config.Server) string { return server.Name + "." + cache.Digest(server.URL)[:6] }

// signInFor says what a failure of a request that was nobody's own asks for, or gives nil if a person would fare no better.
func (m *mount) signInFor(err error) *SignIn {
	server := m.spec.Server
	refused, _ := errors.AsType[httpRefusal](err)
	denial, _ := errors.AsType[*guard.Denial](err)
	switch {
	case server.Kind != config.ServerRemote:
	case server.PerUser() && (refused.wantsCredentials() || denial != nil && denial.PerUser):
		return &SignIn{}
	// A server that is sent a key has refused that key.
	case refused.status == http.StatusUnauthorized && strings.Contains(strings.ToLower(refused.challenge), "bearer") && !sendsKey(server):
		return &SignIn{Challenge: m.redact(truncate.Bytes(refused.challenge, longestChallenge, ""))}
	}
	return nil
}

func sendsKey(server config.Server) bool {
	for name := range server.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return slices.ContainsFunc(server.References(), func(name string) bool {
		_, isSecret := server.Secrets[name]
		return isSecret
	})
}

// headersFor gives the headers of a person's session, or with nil those of the one that lists the server as nobody.
func headersFor(server config.Server, variables map[string]string, own *guard.Own) map[string]string {
	headers := map[string]string{}
	maps.Copy(headers, server.Expand(variables).Headers)
	if own == nil {
		for name, secret := range server.Secrets {
			maps.DeleteFunc(headers, func(_, value string) bool { return secret.PerUser && strings.Contains(value, variables[name]) })
		}
	} else if token := own.Values[signInName(server)]; token != "" {
		headers["Authorization"] = "Bearer " + token
	}
	return headers
}

// redactorFor takes out the server's secrets, and the values of the context's person.
func (m *mount) redactorFor(ctx context.Context) func([]byte) []byte {
	own := guard.OwnIn(ctx)
	if own == nil {
		return m.guard.Redact
	}
	redactor := own.Redactor()
	return func(text []byte) []byte { return redactor.Redact(m.guard.Redact(text)) }
}

// credentials are those that each caller of a server gives. l may be nil.
func credentials(server config.Server, l *Listing) []tool.Credential {
	all := personal.Credentials(server.Toolset)
	if l != nil && l.SignIn != nil && l.SignIn.Challenge != "" {
		all = append(all, tool.Credential{
			Name: signInName(server), Hosts: []string{server.Host()}, Server: server.URL, Challenge: l.SignIn.Challenge, Net: server.Allow.Net,
		})
	}
	return all
}

// needs wraps nothing in an upload, whose callers have their values before they are parted.
func (s Spec) needs(credentials []tool.Credential) personal.Needs {
	if s.Upload != nil {
		return personal.Needs{}
	}
	return personal.OfProject(credentials, s.Keeper, s.Env)
}

// signedKey leaves out the settings, so that an edit of them does not take the tools away.
func (m *mount) signedKey() string {
	return "signed listing " + cache.Digest(m.spec.Server.URL, m.spec.Compiler.Dir)
}

// withSignIn turns the outcome of a listing that was nobody's own into what is served.
func (m *mount) withSignIn(listing *Listing, err error) (*Listing, error) {
	known, _ := m.current()
	if err == nil {
		if known != nil && known.SignIn != nil && !known.SignIn.ToList {
			listing.SignIn = known.SignIn // Only a call can tell.
		}
		return listing, nil
	}
	signIn := m.signInFor(err)
	if signIn == nil {
		return nil, err
	}
	signIn.ToList, listing = true, &Listing{SignIn: signIn}
	if (m.spec.Upload != nil || !m.spec.Compiler.Cache.GetJSON(m.signedKey(), &listing.Tools)) && known != nil {
		listing.Tools = known.Tools
	}
	return listing, nil
}

// learn takes a listing that a call has brought to light. In an upload it goes up for review.
func (m *mount) learn(listing *Listing) {
	if m.spec.Pinned != nil {
		if m.spec.Drifted != nil {
			m.compare(listing)
		}
		return
	}
	m.mu.Lock()
	m.listing = listing
	m.mu.Unlock()
	if m.spec.Changed != nil {
		m.spec.Changed()
	}
}

// signIn is the tool by which a person connects to a server that shows no tools without that, and a manager lists them for all.
func (m *mount) signIn(known *Listing) tool.Tool {
	name := m.spec.Server.Name
	return tool.Tool{
		Name: signInTool, Origin: tool.Origin{Style: m.style()}, Annotations: tool.Annotations{Destructive: new(false), Idempotent: true},
		Description: fmt.Sprintf("Connects your own account to the server %s. A manager's call also brings the list of that server's tools up to date.", name),
		Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
			var listing *Listing
			err := m.request(ctx, call.Tool, func(ctx context.Context, session *mcp.ClientSession) (err error) {
				listing, err = readListing(ctx, session, m.redactorFor(ctx))
				return err
			})
			if err != nil {
				return tool.Result{}, err
			}
			// Prompts and resources are often the person's own documents.
			return tool.Result{Value: encode("You are connected to " + name + ". " + m.share(ctx, &Listing{Tools: listing.Tools, SignIn: known.SignIn}))}, nil
		},
	}
}

// share makes one person's list everyone's, and says what came of it. An account can shape its list, so not everyone may.
func (m *mount) share(ctx context.Context, listing *Listing) string {
	if !tool.CallerFrom(ctx).Role.AtLeast(tool.RoleManager) {
		return "If its tools are missing from your list, ask a manager to call this tool."
	}
	if m.spec.Pinned != nil {
		m.learn(listing)
		return fmt.Sprintf("It has %d tools. If those are not the ones that are live, a version with them waits for review.", len(listing.Tools))
	}
	_ = m.spec.Compiler.Cache.PutJSON(m.signedKey(), listing.Tools)
	_ = m.spec.Compiler.Cache.PutJSON(m.cacheKey(), listing)
	m.learn(listing)
	return fmt.Sprintf("It has %d tools, which are now listed for everyone.", len(listing.Tools))
}

// signingIn serves a tool that is listed to anyone, and asks for OAuth only when it is called.
func (m *mount) signingIn(run tool.Func) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		result, err := run(ctx, call)
		if err == nil {
			return result, nil
		}
		signIn := m.signInFor(err)
		listing, _ := m.current()
		if signIn == nil || listing == nil {
			return result, err
		}
		asking := *listing
		asking.SignIn, signIn.Tools = signIn, []string{call.Tool}
		if listing.SignIn != nil {
			signIn.ToList = listing.SignIn.ToList
			signIn.Tools = slices.Compact(slices.Sorted(slices.Values(append(signIn.Tools, listing.SignIn.Tools...))))
		}
		if m.learn(&asking); m.spec.Upload != nil {
			return result, tool.Errorf(tool.Unavailable, "%s has not started: the server %s asks each person to sign in, and a version that says so waits for review",
				call.Tool, m.spec.Server.Name)
		}
		return m.spec.needs(credentials(m.spec.Server, &asking)).Run(run)(ctx, call)
	}
}
