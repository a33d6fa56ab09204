package connections

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/tool"
)

const (
	providerTimeout = 10 * time.Second
	// maxMargin is how early a value is refreshed, so that it outlasts a call of the default length.
	maxMargin = 2 * time.Minute
)

// A client is toolrack as one provider knows it. It is stored with the grant, so a refresh token only ever goes back to where it came from.
type client struct {
	Token string `json:"token"`
	ID    string `json:"id"`
	// Registered is set where toolrack registered itself, and may have been given a Secret. Any other secret is read at each use.
	Registered bool   `json:"registered,omitempty"`
	Secret     string `json:"secret,omitempty"`
	// Basic sends the secret in a header, and not in the form.
	Basic bool `json:"basic,omitempty"`
	// Resource is the MCP server that the tokens are for (RFC 8707).
	Resource string `json:"resource,omitempty"`
}

// requestToken sends one request to the token address.
func (k *Keeper) requestToken(ctx context.Context, need tool.Credential, c client, form url.Values) (grant, error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	if c.Resource != "" {
		form.Set("resource", c.Resource)
	}
	// Of the library's flows this one alone takes any form, and a refresh has to name its resource.
	// The style is never left to be detected, since the library would then send a request that fails twice.
	request := clientcredentials.Config{ClientID: c.ID, ClientSecret: c.Secret, TokenURL: c.Token, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	if c.Basic {
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	if need.OAuth != nil && need.OAuth.ClientSecret != nil {
		var err error
		if request.ClientSecret, err = need.OAuth.ClientSecret(ctx); err != nil {
			return grant{}, err
		}
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, k.httpClient(need)))
	if err != nil {
		return grant{}, err
	}
	if !usable(token.AccessToken) || len(token.RefreshToken) > MaxValueBytes {
		return grant{}, errors.New("its token is too long, or is not one line of text")
	}
	g := grant{Value: token.AccessToken, Refresh: token.RefreshToken, Expires: token.Expiry, Client: c}
	if !g.Expires.IsZero() {
		g.Due = g.Expires.Add(-min(time.Until(g.Expires)/4, maxMargin))
	}
	return g, nil
}

// refusal returns the provider's answer if it understood the request and said no, as opposed to being down.
func refusal(err error) (*oauth2.RetrieveError, bool) {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	return answer, ok && answer.Response.StatusCode < 500 && answer.Response.StatusCode != http.StatusTooManyRequests
}

// revokes reports whether an answer to a refresh says that the grant is gone for good. A client secret that is wrong
// can be put right, and must not cost everyone their connection, but a registration that has been dropped cannot.
func revokes(err error, c client) bool {
	answer, refused := refusal(err)
	if !refused {
		return false
	}
	// The second is GitHub's word, the third Slack's, and the last Entra's when the person has to sign in again.
	return slices.Contains([]string{"invalid_grant", "bad_refresh_token", "invalid_refresh_token", "interaction_required"}, answer.ErrorCode) ||
		c.Registered && answer.ErrorCode == "invalid_client"
}

// reason says why a request to a provider failed. It leaves out the answer's text, which may repeat a token.
func reason(err error) string {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok && answer.ErrorCode != "" {
		return fmt.Sprintf("it answered %.60q", answer.ErrorCode)
	} else if ok {
		return fmt.Sprintf("it answered %d %s", answer.Response.StatusCode, http.StatusText(answer.Response.StatusCode))
	}
	if failure, ok := errors.AsType[*tool.Error](err); ok {
		return failure.Message
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return "it could not be reached"
	}
	return fmt.Sprintf("%.300s", err)
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return parsed.Host
}

// privateHosts are those that may be reached for a credential although they are not public. The project's settings are
// the operator's own, so the hosts that they spell out count. What an upload or a server's metadata names does not.
func privateHosts(need tool.Credential, forUploads []string) []string {
	if need.Uploaded {
		return forUploads
	}
	named := slices.Concat(forUploads, need.Net)
	if need.OAuth != nil {
		return append(named, hostOf(need.OAuth.Token))
	}
	return append(named, hostOf(need.Server))
}

func (k *Keeper) httpClient(need tool.Credential) *http.Client {
	return &http.Client{Timeout: providerTimeout, Transport: guarded(privateHosts(need, k.options.PrivateHosts))}
}

// guarded is [hostapi.OneHost] with refusals that are worded for the person. It lists the private hosts that may be reached.
type guarded []string

func (private guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := hostapi.OneHost{PrivateHosts: private}.RoundTrip(request)
	if denial, ok := errors.AsType[*guard.Denial](err); ok {
		return nil, tool.Errorf(tool.Denied, "toolrack may not %s, since it is a private address that the operator has not allowed, or a redirect to another host",
			denial.Action)
	}
	return response, err
}
