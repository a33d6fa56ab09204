package npm

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/net/http/httpproxy"
)

const (
	publicRegistry = "https://registry.npmjs.org/"

	beforeKey = "before"
	ageKey    = "min-release-age"
)

// settings are the user's npm settings. Any value may hold a secret, so none goes into an error.
type settings struct {
	values map[string]string
	unset  []string // variables that an .npmrc names and the environment lacks
	// anonymous keeps every credential back.
	anonymous bool
}

// cutoff returns the latest time at which a new version of name may have been published. It is zero if any will do.
func (s *settings) cutoff(name string) (time.Time, error) {
	for _, pattern := range strings.Fields(strings.ReplaceAll(s.values[ageKey+"-exclude"], ",", " ")) {
		if doublestar.MatchUnvalidated(pattern, name) {
			return time.Time{}, nil
		}
	}
	date, hasDate := s.values[beforeKey]
	age := s.values[ageKey]
	switch {
	case hasDate && date != "" && date != "null":
		// As in JavaScript, a date alone is in UTC, and a time without a zone is local.
		for layout, zone := range map[string]*time.Location{time.RFC3339: time.UTC, time.DateOnly: time.UTC, "2006-01-02T15:04:05": time.Local} {
			if cutoff, err := time.ParseInLocation(layout, date, zone); err == nil {
				return cutoff, nil
			}
		}
		return time.Time{}, errors.New("the npm setting before is not a date such as 2026-01-31. Correct it in .npmrc or the environment")
	case hasDate || age == "" || age == "null":
		return time.Time{}, nil
	}
	days, err := strconv.ParseFloat(age, 64)
	if err != nil || !(days >= 0) {
		return time.Time{}, errors.New("the npm setting min-release-age is not a number of days. Correct it in .npmrc or the environment")
	} else if days == 0 {
		return time.Time{}, nil
	}
	const longest = 100 * 365 // a Duration holds no more than three times that
	return time.Now().Add(-time.Duration(min(days, longest) * float64(24*time.Hour))), nil
}

// registryFor returns the address of name's registry, ending in a slash.
func (s *settings) registryFor(name string) (*url.URL, error) {
	key := "registry"
	if scope, _, ok := strings.Cut(name, "/"); ok {
		if _, set := s.values[scope+":registry"]; set {
			key = scope + ":registry"
		}
	}
	// A setting that is empty is an error: the public registry may have a stranger's package of that name.
	address, set := s.values[key]
	if !set {
		address = publicRegistry
	}
	u, err := url.Parse(strings.TrimRight(address, "/") + "/")
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the npm setting %s is not an http or https address. Correct it in .npmrc or the environment%s", key, s.unsetHint())
	}
	if s.anonymous {
		u.User = nil
	}
	return u, nil
}

func (s *settings) unsetHint() string {
	if len(s.unset) == 0 {
		return ""
	}
	return " (.npmrc uses " + strings.Join(s.unset, ", ") + ", not set in the environment)"
}

// authorization returns the header for a request to u on behalf of a registry, or "".
func (s *settings) authorization(u, registry *url.URL) string {
	if s.anonymous || u.Scheme != "https" && registry.Scheme == "https" {
		return ""
	}
	if header := s.credentials(u); header != "" || host(u) != host(registry) {
		return header
	}
	// Some registries keep their archives outside the path that the token is set for.
	if user := registry.User; user != nil {
		password, _ := user.Password()
		return basic(user.Username(), password)
	}
	return s.credentials(registry)
}

// credentials finds those set for the longest prefix of u.
func (s *settings) credentials(u *url.URL) string {
	for prefix := "//" + host(u) + u.EscapedPath(); len(prefix) > len("//"); {
		if token := s.values[prefix+":_authToken"]; token != "" {
			return "Bearer " + token
		}
		if auth := s.values[prefix+":_auth"]; auth != "" {
			return "Basic " + auth
		}
		if user := s.values[prefix+":username"]; user != "" {
			if password, err := base64.StdEncoding.DecodeString(s.values[prefix+":_password"]); err == nil {
				return basic(user, string(password))
			}
		}
		var cut bool
		if prefix, cut = strings.CutSuffix(prefix, "/"); !cut {
			prefix = prefix[:strings.LastIndexByte(prefix, '/')+1]
		}
	}
	return ""
}

// host is u's host and port, without a port that goes without saying.
func host(u *url.URL) string {
	if u.Scheme == "https" {
		return strings.TrimSuffix(u.Host, ":443")
	}
	return strings.TrimSuffix(u.Host, ":80")
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func (s *settings) transport() (*http.Transport, error) {
	setting := func(key string) string {
		if value := s.values[key]; value != "false" && value != "null" {
			return value
		}
		return ""
	}
	config := httpproxy.FromEnvironment()
	config.HTTPProxy = cmp.Or(setting("proxy"), setting("https-proxy"), config.HTTPProxy)
	config.HTTPSProxy = cmp.Or(setting("https-proxy"), setting("proxy"), config.HTTPSProxy)
	config.NoProxy = cmp.Or(setting("noproxy"), config.NoProxy)
	proxy := config.ProxyFunc()
	t := &http.Transport{
		Proxy:               func(req *http.Request) (*url.URL, error) { return proxy(req.URL) },
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: maxRequests,
	}
	if file := inHome(setting("cafile")); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("the npm setting cafile: %w", err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the npm setting cafile: %s holds no PEM certificate", file)
		}
		t.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return t, nil
}
