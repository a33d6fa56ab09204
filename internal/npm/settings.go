package npm

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

const publicRegistry = "https://registry.npmjs.org/"

// settings are the user's npm settings. Any value may hold a secret, so none goes into an error.
type settings struct {
	values map[string]string
	unset  []string // variables that an .npmrc names and the environment lacks
	// anonymous keeps every credential back.
	anonymous bool
}

// loadSettings reads the environment, the project's .npmrc and the user's. The first to set a key wins.
func loadSettings(dir string) (*settings, error) {
	s := &settings{values: map[string]string{}}
	const prefix = "npm_config_"
	for _, pair := range os.Environ() {
		key, value, _ := strings.Cut(pair, "=")
		if value == "" || !strings.HasPrefix(strings.ToLower(key), prefix) {
			continue
		}
		if key = key[len(prefix):]; !strings.HasPrefix(key, "//") {
			key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
		}
		s.values[key] = value
	}
	files := []string{filepath.Join(dir, ".npmrc"), filepath.Join(newProject(dir).top(), ".npmrc")}
	files = append(files, inHome(cmp.Or(s.values["userconfig"], "~/.npmrc")))
	for _, file := range slices.Compact(files) {
		if err := s.read(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("reading npm settings: %w", err)
		}
	}
	return s, nil
}

// inHome expands a leading ~. It returns "" if there is no home folder.
func inHome(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, rest)
}

func (s *settings) read(file string) error {
	data, err := readText(file)
	if err != nil {
		return err
	}
	variable := regexp.MustCompile(`\$\{[^${}]+\}`)
	expand := func(text string) string { return variable.ReplaceAllStringFunc(text, s.variable) }
	// Backwards, because within a file the last line to set a key wins.
	for _, line := range slices.Backward(strings.Split(string(data), "\n")) {
		key, value, ok := strings.Cut(strings.TrimSpace(line), "=")
		if !ok || strings.HasPrefix(key, "#") || strings.HasPrefix(key, ";") {
			continue
		}
		key, value = expand(iniText(key)), expand(iniText(value))
		if key == "cafile" && value != "" && !filepath.IsAbs(inHome(value)) {
			value = filepath.Join(filepath.Dir(file), value)
		}
		if _, set := s.values[key]; !set {
			s.values[key] = value
		}
	}
	return nil
}

// variable gives the value of ${NAME} or ${NAME?}.
func (s *settings) variable(reference string) string {
	name, optional := strings.CutSuffix(reference[2:len(reference)-1], "?")
	value, ok := os.LookupEnv(name)
	if !ok && !optional && !slices.Contains(s.unset, name) {
		s.unset = append(s.unset, name)
	}
	return value
}

// iniText strips quotes or a trailing comment.
func iniText(text string) string {
	text = strings.TrimSpace(text)
	for _, quote := range []string{`"`, `'`} {
		if rest, ok := strings.CutPrefix(text, quote); ok {
			if inner, _, closed := strings.Cut(rest, quote); closed {
				return inner
			}
		}
	}
	if i := strings.IndexAny(text, ";#"); i >= 0 {
		text = text[:i]
	}
	return strings.TrimSpace(text)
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
