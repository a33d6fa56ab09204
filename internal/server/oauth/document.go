package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zitadel/oidc/v3/pkg/oidc"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
)

const fetchTimeout = 10 * time.Second

// namesDocument reports whether a client's id is the address of its metadata. No registered id has a colon.
func namesDocument(id string) bool { return strings.Contains(id, ":") }

// described reads a client ID metadata document. Anyone can choose the address, so it is fetched as an upload's request is.
func (s *Server) described(ctx context.Context, id string) (*client, error) {
	address, err := url.Parse(id)
	if err != nil || address.Scheme != "https" || redirectProblem(id) != "" || address.Path == "/" ||
		path.Clean(address.Path) != strings.TrimSuffix(address.Path, "/") {
		return nil, errors.New("its id must be an https address with a plain path")
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id, nil)
	if err != nil {
		return nil, err
	}
	response, err := hostapi.OneHost{PrivateHosts: s.PrivateHosts, KeepRedirects: true}.RoundTrip(request)
	if _, denied := errors.AsType[*guard.Denial](err); denied {
		return nil, errors.New("that host is private. The server's operator can allow it with --upload-private-host")
	} else if err != nil {
		return nil, fmt.Errorf("the request failed: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer had the status %d", response.StatusCode)
	}
	d, refusal := readDescription(response.Body)
	switch {
	case refusal != nil:
		return nil, errors.New(refusal.Description)
	case d.ID != id:
		return nil, errors.New("its client_id is not the address that it is at")
	case d.AuthMethod != "" && d.AuthMethod != oidc.AuthMethodNone && !slices.Contains(d.AuthMethods, oidc.AuthMethodNone):
		return nil, errors.New("it must allow the token_endpoint_auth_method none")
	}
	return &client{id: id, name: d.Name, redirects: d.Redirects}, nil
}
