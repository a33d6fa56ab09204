package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/toolrack/toolrack/internal/store"
)

const (
	maxRedirects = 10
	maxAddress   = 512
	maxName      = 80
	// maxIdleClients bounds the clients without a grant: those that nobody has allowed and, apart, the others.
	// The oldest make room, so a flood of registrations neither locks out a new client nor displaces one in use.
	maxIdleClients = 2000
)

var (
	grantTypes  = []oidc.GrantType{oidc.GrantTypeCode, oidc.GrantTypeRefreshToken}
	authMethods = []oidc.AuthMethod{oidc.AuthMethodNone, oidc.AuthMethodBasic, oidc.AuthMethodPost}
	// browserSchemes lead to no application of the client's: a browser runs, shows or unwraps such an address itself.
	browserSchemes = []string{
		"about", "blob", "data", "file", "filesystem", "ftp", "intent", "javascript", "vbscript", "view-source", "ws", "wss",
		"brave", "firefox", "googlechrome", "googlechromes", "microsoft-edge",
	}
)

type client struct {
	// The rest of this interface is for ID tokens and the library's own sign-in, so nothing calls it.
	op.Client

	id, name  string
	secret    []byte // a hash, or empty for a public client
	redirects []string
}

func (c *client) GetID() string                { return c.id }
func (c *client) RedirectURIs() []string       { return c.redirects }
func (c *client) GrantTypes() []oidc.GrantType { return grantTypes }
func (c *client) DevMode() bool                { return false }

// ApplicationType lets any client choose its loopback port when it signs in, as RFC 8252 asks. Few say that they are native.
func (c *client) ApplicationType() op.ApplicationType { return op.ApplicationTypeNative }

func (s *Server) registered(ctx context.Context, id string) (*client, bool, error) {
	c, found, err := store.One(ctx, s.DB, queries.Get("client"), func(c *client) []any {
		return []any{&c.id, &c.secret, &c.name, store.JSON(&c.redirects)}
	}, id)
	return &c, found, err
}

// A description is what matters here of a client's metadata (RFC 7591).
type description struct {
	ID            string              `json:"client_id"`
	Name          string              `json:"client_name,omitempty"`
	Redirects     []string            `json:"redirect_uris"`
	AuthMethod    oidc.AuthMethod     `json:"token_endpoint_auth_method"`
	AuthMethods   []oidc.AuthMethod   `json:"token_endpoint_auth_methods_supported,omitempty"`
	GrantTypes    []oidc.GrantType    `json:"grant_types"`
	ResponseTypes []oidc.ResponseType `json:"response_types"`
}

func badMetadata(format string, args ...any) *oidc.Error {
	return &oidc.Error{ErrorType: "invalid_client_metadata", Description: fmt.Sprintf(format, args...)}
}

func readDescription(body io.Reader) (d description, _ *oidc.Error) {
	text, err := io.ReadAll(io.LimitReader(body, maxBody+1))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || len(text) > maxBody {
		return d, badMetadata("the metadata may have at most %d KB", maxBody>>10)
	}
	if err := cmp.Or(err, json.Unmarshal(text, &d)); err != nil {
		return d, badMetadata("expected a JSON object with redirect_uris: %.200s", err)
	}
	if len(d.GrantTypes) > 0 && !slices.Contains(d.GrantTypes, oidc.GrantTypeCode) {
		return d, badMetadata("grant_types: expected authorization_code among them. A program with no person behind it uses a token")
	}
	if len(d.Redirects) == 0 || len(d.Redirects) > maxRedirects {
		return d, &oidc.Error{ErrorType: "invalid_redirect_uri", Description: fmt.Sprintf("redirect_uris: expected 1 to %d addresses", maxRedirects)}
	}
	for _, address := range d.Redirects {
		if problem := redirectProblem(address); problem != "" {
			return d, &oidc.Error{ErrorType: "invalid_redirect_uri", Description: fmt.Sprintf("the redirect address %.100q %s", address, problem)}
		}
	}
	d.Name = plainName(d.Name)
	return d, nil
}

// plainName drops what could make a name look like more than it is, such as line breaks and changes of direction.
func plainName(name string) string {
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, name)
	return fmt.Sprintf("%.*s", maxName, strings.Join(strings.Fields(name), " "))
}

// redirectProblem says why no code may be sent to an address, or gives "".
func redirectProblem(address string) string {
	u, err := url.Parse(address)
	_, loopback := op.HTTPLoopbackOrLocalhost(address)
	switch {
	case len(address) > maxAddress:
		return fmt.Sprintf("is longer than %d bytes", maxAddress)
	// A browser must read the same host from it as the consent page shows.
	case err != nil || u.Scheme == "" || !strings.HasPrefix(address, u.Scheme) || strings.Contains(u.Host, "%") ||
		strings.ContainsFunc(address+u.Host, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }):
		return "is not an absolute URL in ASCII"
	case u.User != nil || strings.Contains(address, "#"):
		return "may have no user name and no fragment"
	case slices.Contains(browserSchemes, u.Scheme), strings.Contains(u.Scheme, "http") && !loopback && (u.Scheme != "https" || u.Hostname() == ""):
		return "must be https, http on a loopback address, or an application's own scheme"
	}
	return ""
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	d, refusal := readDescription(r.Body)
	if d.AuthMethod = cmp.Or(d.AuthMethod, oidc.AuthMethodBasic); refusal == nil && !slices.Contains(authMethods, d.AuthMethod) {
		refusal = badMetadata("token_endpoint_auth_method: expected one of %v", authMethods)
	}
	if refusal != nil {
		writeJSON(w, http.StatusBadRequest, refusal)
		return
	}
	if limited := s.registrations.Take(r); limited != nil {
		writeLimited(w, limited)
		return
	}

	d.ID, d.AuthMethods, d.GrantTypes, d.ResponseTypes = rand.Text(), nil, grantTypes, []oidc.ResponseType{oidc.ResponseTypeCode}
	answer := struct {
		description
		Issued        int64  `json:"client_id_issued_at"`
		Secret        string `json:"client_secret,omitempty"`
		SecretExpires *int   `json:"client_secret_expires_at,omitempty"`
	}{description: d, Issued: time.Now().Unix()}
	var secret []byte
	if d.AuthMethod != oidc.AuthMethodNone {
		answer.Secret, answer.SecretExpires = rand.Text(), new(0)
		secret = hash(answer.Secret)
	}
	ctx := r.Context()
	err := s.DB.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.Exec(ctx, queries.Get("insert_client"), d.ID, secret, d.Name, store.JSON(d.Redirects), time.Now()); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, queries.Get("trim_clients"), false, maxIdleClients)
		return err
	})
	if err != nil {
		op.WriteError(w, r, forClient(err), nil)
		return
	}
	writeJSON(w, http.StatusCreated, answer)
}
