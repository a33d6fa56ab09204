package npm

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestMetadataCache(t *testing.T) {
	f := newFixture(t, nil)
	newProjectGets := func(project files, id string) {
		t.Helper()
		f.Dir = t.TempDir()
		f.write(project)
		f.expect("zod", id)
	}
	f.registry.publish("zod@4.0.0", "")
	newProjectGets(nil, "zod@4.0.0")
	f.registry.publish("zod@4.1.0", "")
	f.registry.seen()
	newProjectGets(nil, "zod@4.0.0")
	equal(t, len(f.registry.seen()), 0)

	newProjectGets(depending(`"zod":"4.1"`), "zod@4.1.0")
	f.registry.publish("zod@4.2.0", "")
	f.ageMetadata()
	newProjectGets(nil, "zod@4.2.0")

	other := newTestRegistry(t)
	other.publish("zod@4.9.0", "")
	newProjectGets(files{".npmrc": "registry=" + other.URL}, "zod@4.9.0")

	f.ageMetadata()
	f.registry.Close()
	newProjectGets(nil, "zod@4.2.0")
}

func TestPassingFaultsAreRetried(t *testing.T) {
	partial := func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "5000")
		_, _ = w.Write(make([]byte, 2000))
		_ = http.NewResponseController(w).Flush()
	}
	for name, fault := range map[string]http.HandlerFunc{
		"503":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"429":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"reset": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cut":   func(w http.ResponseWriter, _ *http.Request) { partial(w) },
		"stall": func(w http.ResponseWriter, req *http.Request) { partial(w); <-req.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, nil)
			f.registry.publish("zod@4.0.0", "")
			run := func(failing func(n int32) bool) error {
				var count atomic.Int32
				f.registry.onRequest(func(w http.ResponseWriter, req *http.Request) bool {
					fail := failing(count.Add(1))
					if fail {
						fault(w, req)
					}
					return fail
				})
				r := f.open()
				r.registry.patience.stall = 300 * time.Millisecond
				_, err := f.follow(r, "a.ts", "zod")
				must(t, r.Close())
				return err
			}
			failsWith(t, run(func(n int32) bool { return n > 1 }), "cannot reach the registry at 127.0.0.1")
			f.expectNothingKept()
			f.Cache = t.TempDir()
			must(t, run(func(n int32) bool { return n == 1 || n == 3 }))
		})
	}
}

func TestNotARegistry(t *testing.T) {
	f := newFixture(t, nil)
	f.registry.onRequest(func(w http.ResponseWriter, _ *http.Request) bool {
		_, _ = io.WriteString(w, "<html>Please sign in</html>")
		return true
	})
	_, err := f.try("zod")
	failsWith(t, err, "did not answer with package metadata")
}

func TestCredentials(t *testing.T) {
	for _, c := range []struct{ name, npmrc, want string }{
		{"token", "//HOST/:_authToken=${TEST_TOKEN}", " Bearer s3cret"},
		{"as people save it", "\uFEFF; a=b\r\n//HOST/:_authToken=old\r\n //HOST/:_authToken = \"s3cret\" # mine\r\n", " Bearer s3cret"},
		{"_auth", "//HOST/:_auth=dTpw", " Basic dTpw"},
		{"password", "//HOST/:username=u\n//HOST/:_password=cA==", " Basic dTpw"},
		{"in the address", "registry=http://u:p@HOST", " Basic dTpw"},
		{"longest prefix", "//HOST/:_authToken=a\n//HOST/zod:_authToken=b", " Bearer b"},
		{"another path", "//HOST/zo:_authToken=a", ""},
		{"another port", "//127.0.0.1/:_authToken=a", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, nil)
			t.Setenv("TEST_TOKEN", "s3cret")
			f.write(files{".npmrc": strings.ReplaceAll(c.npmrc, "HOST", f.registry.Listener.Addr().String())})
			f.registry.publish("zod@4.0.0", "")
			f.expect("zod", "zod@4.0.0")
			equal(t, strings.Join(f.registry.seen(), ","), "/zod"+c.want+",/zod/-/zod-4.0.0.tgz"+c.want)
		})
	}
}

func TestTokenStaysWithItsHost(t *testing.T) {
	f := newFixture(t, depending(`"moved":"1","away":"1"`))
	f.write(files{".npmrc": strings.TrimPrefix(f.registry.URL, "http:") + "/:_authToken=s3cret"})
	storage := newTestRegistry(t)
	storage.archives = f.registry.archives
	f.registry.publish("moved@1.0.0", "")
	f.registry.archiveBase = storage.URL
	f.registry.publish("away@1.0.0", "")
	f.registry.onRequest(func(w http.ResponseWriter, req *http.Request) bool {
		switch {
		case strings.HasPrefix(req.URL.Path, "/moved/-/"):
			http.Redirect(w, req, storage.URL+"/"+archivePath("moved", "1.0.0"), http.StatusFound)
		case strings.HasPrefix(req.URL.Path, "/away/-/"):
			http.NotFound(w, req)
		default:
			return false
		}
		return true
	})
	for range 2 { // the second time from the lock, which has no addresses
		f.Cache = t.TempDir()
		f.expect("moved", "moved@1.0.0")
		f.expect("away", "away@1.0.0")
		equal(t, strings.Join(storage.seen(), " "), "/moved/-/moved-1.0.0.tgz /away/-/away-1.0.0.tgz")
	}
}

func TestTokenIsNotSentInTheClear(t *testing.T) {
	s := settings{values: files{"//registry.example/:_authToken": "s3cret"}}
	registry := &url.URL{Scheme: "https", Host: "registry.example:443", Path: "/"}
	equal(t, s.authorization(registry, registry), "Bearer s3cret")
	equal(t, s.authorization(&url.URL{Scheme: "http", Host: "registry.example", Path: "/a.tgz"}, registry), "")
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for npmrc, want := range map[string]string{
		"//HOST/:_authToken=s3cret\nx=${TEST_UNSET}": "401 Unauthorized. Check its token in .npmrc (.npmrc uses TEST_UNSET",
		"registry=http://u:s3cret@HOST/s3cret":       "401",
		"registry=http://u:s3cret@HOST/s3cret/reset": "cannot reach",
		"registry=http://u:s3cret@HOST:bad":          "not an http or https address",
		"registry=${TEST_UNSET}":                     "not an http or https address",
	} {
		f := newFixture(t, nil)
		f.write(files{".npmrc": strings.ReplaceAll(npmrc, "HOST", f.registry.Listener.Addr().String())})
		f.registry.onRequest(func(w http.ResponseWriter, req *http.Request) bool {
			if strings.Contains(req.URL.Path, "reset") {
				panic(http.ErrAbortHandler)
			}
			http.Error(w, req.Header.Get("Authorization"), http.StatusUnauthorized)
			return true
		})
		_, err := f.try("zod")
		failsWith(t, err, want)
		equal(t, strings.Contains(err.Error(), "s3cret"), false)
	}
}

func TestChoiceOfRegistry(t *testing.T) {
	f := newFixture(t, depending(`"@corp/a":"1"`))
	scoped, fromEnvironment := newTestRegistry(t), newTestRegistry(t)
	scoped.publish("@corp/a@1.0.0", "")
	fromEnvironment.publish("zod@4.0.0", "")
	f.write(files{".npmrc": "registry=" + f.registry.URL + "\n@corp:registry=" + scoped.URL})
	t.Setenv("npm_config_registry", fromEnvironment.URL)
	f.expect("@corp/a", "@corp/a@1.0.0")
	f.expect("zod", "zod@4.0.0")
	equal(t, len(f.registry.seen()), 0)
}

func TestPrivateAuthority(t *testing.T) {
	f := newFixture(t, nil)
	server := httptest.NewUnstartedServer(f.registry)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	f.registry.archiveBase = server.URL
	f.registry.publish("zod@4.0.0", "")
	f.write(files{".npmrc": "registry=" + server.URL})
	_, err := f.try("zod")
	failsWith(t, err, "set cafile")
	f.write(files{
		".npmrc": "cafile=ca.pem\nregistry=" + server.URL,
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	})
	f.expect("zod", "zod@4.0.0")
}

func TestProxySettings(t *testing.T) {
	transport, err := (&settings{values: files{"https-proxy": "http://proxy.example:3128", "noproxy": "inside.example"}}).transport()
	must(t, err)
	for host, proxied := range map[string]bool{"registry.example": true, "npm.inside.example": false} {
		proxy, err := transport.Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: host}})
		must(t, err)
		equal(t, proxy != nil && proxy.Host == "proxy.example:3128", proxied)
	}
}
