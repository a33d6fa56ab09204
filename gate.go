package toolrack

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolrack/toolrack/internal/rest"
	"github.com/toolrack/toolrack/tool"
)

// A gate decides which HTTP requests come in.
type gate struct {
	// digest is the token's SHA-256. Comparing digests takes the same time whatever a guess's length.
	digest []byte
}

func newGate(options Options) gate {
	if options.Token == "" {
		return gate{options.TokenSHA256}
	}
	digest := sha256.Sum256([]byte(options.Token))
	return gate{digest[:]}
}

// admit reports whether a request may go on. When it may not, admit has answered it.
func (g gate) admit(w http.ResponseWriter, r *http.Request) bool {
	if foreignOrigin(r) {
		rest.NewProblem(http.StatusForbidden, tool.Denied, "web pages of another origin may not call this server").Write(w)
		return false
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	digest := sha256.Sum256([]byte(token))
	challenge, detail := `Bearer realm="toolrack"`, ""
	switch {
	case len(g.digest) == 0:
		detail = "this server has no token, so it refuses every request. Set Options.Token"
	case token == "" || !strings.EqualFold(scheme, "Bearer"):
		detail = "the request has no token. Send the header Authorization: Bearer TOKEN"
	case subtle.ConstantTimeCompare(digest[:], g.digest) != 1:
		challenge += `, error="invalid_token"`
		detail = "the token is not this server's"
	default:
		return true
	}
	w.Header().Set("WWW-Authenticate", challenge)
	rest.NewProblem(http.StatusUnauthorized, rest.Unauthorized, detail).Write(w)
	return false
}

// foreignOrigin reports whether a browser sent the request for a page that this server did not serve.
func foreignOrigin(r *http.Request) bool {
	header := r.Header.Get("Origin")
	if header == "" {
		return false
	}
	origin, err := url.Parse(header)
	if err != nil || !strings.EqualFold(origin.Host, r.Host) {
		return true
	}
	// By DNS rebinding, a page can make its own name lead to the loopback address.
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	name := origin.Hostname()
	return local != nil && local.IP.IsLoopback() && name != "localhost" && !net.ParseIP(name).IsLoopback()
}
