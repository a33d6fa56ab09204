//go:build unix

package connections

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/connections/providertest"
	"github.com/toolrack/toolrack/tool"
)

type settings = providertest.Settings

func accountAt(p *providertest.Provider, secret string) tool.Credential {
	return tool.Credential{Name: "KEY", Hosts: []string{"api.example.com"}, OAuth: &tool.OAuth{
		Authorize: p.URL + "/authorize", Token: p.URL + "/token", ClientID: providertest.ClientID, Scopes: []string{"repo"},
		ClientSecret: func(context.Context) (string, error) { return secret, nil },
	}}
}

func serverAt(p *providertest.Provider) tool.Credential {
	return tool.Credential{Name: "desk", Hosts: []string{hostOf(p.URL)}, Server: p.URL + "/mcp"}
}

// begin starts to connect the first need.
func (r *replica) begin(ctx context.Context) (address, browserKey string, err error) {
	id := destinationOf(r.needs[0]).id()
	shown, err := r.Provider(ctx, id)
	if err != nil {
		return "", "", err
	}
	return r.Begin(ctx, id, shown.Digest(), base)
}

func (r *replica) connect(ctx context.Context, p *providertest.Provider) error {
	address, browserKey, err := r.begin(ctx)
	if err == nil {
		_, err = r.Finish(ctx, p.Agree(address), browserKey)
	}
	return err
}

// age makes the first need's value due, and has it expire after the time that is left.
func (r *replica) age(ctx context.Context, left time.Duration) {
	held, err := r.current(ctx, ownerOf(tool.CallerFrom(ctx)), r.needs[0])
	must(r.t, err)
	aged := held.grant
	aged.Due, aged.Expires = time.Now(), time.Now().Add(left)
	must(r.t, r.save(ctx, aged, held.destination))
}

// crowd has several calls on each replica ask at once.
func crowd(t *testing.T, replicas []*replica, ask func(*replica) string, want ...string) {
	var calls sync.WaitGroup
	for i := range 16 {
		calls.Go(func() { expect(t, ask(replicas[i%len(replicas)]), want...) })
	}
	calls.Wait()
}

func TestOneRefreshServesEveryCallAndReplica(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		p := providertest.New(t, settings{User: "first", Lifetime: 3600, SecretInForm: true, OnRefresh: func() { time.Sleep(3 * leasePoll) }})
		need, first := accountAt(p, providertest.ClientSecret), as(t, "first")
		one := open(t, location, firstKey, need)
		replicas := []*replica{one, open(t, location, firstKey, need), open(t, location, firstKey, need)}
		must(t, one.connect(first, p))
		one.age(first, 0)
		crowd(t, replicas, func(r *replica) string { return r.value(first, need) }, "access-first-2")
		renew := func(refused string) func(*replica) string {
			return func(r *replica) string {
				storetest.Eventually(t, "the latest value", func() bool { return r.value(first, need) >= refused })
				return either(r.Renew(first, tool.CallerFrom(first), need, refused))
			}
		}
		crowd(t, replicas, renew("access-first-2"), "access-first-3")
		crowd(t, replicas, renew("access-first-3"), "connection_required", "refused")
		if p.Refreshes() != 2 {
			t.Errorf("%d refreshes, want one for the expiry and one for the 401", p.Refreshes())
		}
	})
}

func TestAProviderThatIsDownOrRevokes(t *testing.T) {
	p := providertest.New(t, settings{User: "first", Lifetime: 3600})
	need, first, location := accountAt(p, providertest.ClientSecret), as(t, "first"), storetest.SQLite(t)
	r := open(t, location, firstKey, need)
	must(t, r.connect(first, p))

	p.Change(func(s *settings) { s.Down = true })
	r.age(first, time.Hour)
	expect(t, r.value(first, need), "access-first-1")
	r.age(first, 0)
	crowd(t, []*replica{r, open(t, location, firstKey, need)}, func(r *replica) string { return r.value(first, need) }, "unavailable", "still connected")
	if got := r.value(first, need); !strings.Contains(got, "503") || strings.Contains(got, "refresh-") {
		t.Errorf("a caller is told %q", got)
	}
	expect(t, r.connect(first, p), "unavailable", "Nothing was connected")
	p.Change(func(s *settings) { s.Down = false })
	expect(t, r.value(first, accountAt(p, "wrong")), "unavailable", "invalid_client")

	// A process has died while it held the lease.
	_, err := r.options.DB.ExecUnsynced(first, store.SQL("UPDATE connections SET lease = $1"), time.Now().Add(2*leasePoll))
	must(t, err)
	expect(t, r.value(first, need), "access-first-2")

	r.age(first, 0)
	p.Revoke()
	asked := p.Refreshes()
	crowd(t, []*replica{r}, func(r *replica) string { return r.value(first, need) }, "connection_required", "revoked")
	if list, err := r.List(first); err != nil || list[0].State != Ended || p.Refreshes() != asked+1 {
		t.Errorf("after %d refreshes, listed %+v, %v", p.Refreshes()-asked, list, err)
	}

	p.Change(func(s *settings) { s.NoRefresh = true })
	must(t, r.connect(first, p))
	expect(t, r.value(first, need), "access-first-3")
	r.age(first, 0)
	expect(t, r.value(first, need), "connection_required", "expired")
}

func TestWhatHappensDuringARefresh(t *testing.T) {
	p := providertest.New(t, settings{User: "first", Lifetime: 3600})
	need, first := accountAt(p, providertest.ClientSecret), as(t, "first")
	r := open(t, storetest.SQLite(t), firstKey, need)
	must(t, r.connect(first, p))

	leaving, leave := context.WithCancel(first)
	p.Change(func(s *settings) { s.OnRefresh = leave })
	r.age(first, 0)
	r.value(leaving, need)
	expect(t, r.value(first, need), "access-first-2")

	p.Change(func(s *settings) { s.OnRefresh = func() { must(t, r.Remove(first, named("KEY"))) } })
	r.age(first, 0)
	expect(t, r.value(first, need), "connection_required", "needs your own")
}

func TestAnAttemptIsOnePersonsInOneBrowserOnce(t *testing.T) {
	p := providertest.New(t, settings{User: "first"})
	need, first, second := accountAt(p, providertest.ClientSecret), as(t, "first"), as(t, "second")
	r := open(t, storetest.SQLite(t), firstKey, need)
	finish := func(ctx context.Context, answer url.Values, browserKey string) error {
		_, err := r.Finish(ctx, answer, browserKey)
		return err
	}
	address, browserKey, err := r.begin(first)
	must(t, err)
	answer := p.Agree(address)
	_, secondKey, err := r.begin(second)
	must(t, err)
	for _, err := range []error{
		finish(second, answer, browserKey), finish(second, answer, secondKey), finish(first, answer, ""),
		finish(first, url.Values{"code": answer["code"], "state": {"guess"}}, browserKey),
	} {
		expect(t, err, "denied", "not started by you")
	}
	must(t, finish(first, answer, browserKey))
	expect(t, finish(first, answer, browserKey), "denied", "already over")
	expect(t, r.value(second, need), "connection_required")

	for want, spoil := range map[string]func(url.Values){
		"declined":        func(v url.Values) { v.Set("error", "access_denied") },
		"not working":     func(v url.Values) { v.Set("error", "server_error") },
		"has no code":     func(v url.Values) { v.Del("code") },
		`"invalid_grant"`: func(v url.Values) { v.Set("code", "guess") },
	} {
		address, browserKey, err := r.begin(first)
		must(t, err)
		answer := p.Agree(address)
		spoil(answer)
		expect(t, finish(first, answer, browserKey), "Nothing was connected", want)
	}
	expect(t, r.value(first, need), "access-first-1")
}

func TestARemoteServerIsConnectedByItsMetadata(t *testing.T) {
	for name, test := range map[string]struct {
		metadata  map[string]any
		challenge string
		asks      []string
	}{
		"registration": {nil, "", []string{"scope=read&", "resource=http"}},
		"a document": {
			map[string]any{"registration_endpoint": "", "client_id_metadata_document_supported": true, "scopes_supported": []string{"offline_access"}},
			`Bearer scope="write"`, []string{"client_id=" + url.QueryEscape(base+ClientPath), "scope=write+offline_access&"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := providertest.New(t, settings{User: "first", Lifetime: 3600, Metadata: test.metadata})
			need, first := serverAt(p), as(t, "first")
			need.Challenge = test.challenge
			r := open(t, storetest.SQLite(t), firstKey, need)
			address, browserKey, err := r.begin(first)
			must(t, err)
			expect(t, address, test.asks...)
			_, err = r.Finish(first, p.Agree(address), browserKey)
			must(t, err)

			// What the server says later does not move the refresh token.
			p.Change(func(s *settings) { s.Metadata = map[string]any{"token_endpoint": p.URL + "/moved"} })
			r.age(first, 0)
			expect(t, r.value(first, need), "access-first-2")
		})
	}
	document, err := json.Marshal(ClientDocument(base))
	must(t, err)
	expect(t, string(document), `"client_id":"`+base+ClientPath, `"redirect_uris":["`+base+CallbackPath, `"token_endpoint_auth_method":"none"`)
}

func TestMetadataThatIsNotFollowed(t *testing.T) {
	p := providertest.New(t, settings{User: "first"})
	r, first := open(t, storetest.SQLite(t), firstKey, serverAt(p)), as(t, "first")
	for want, metadata := range map[string]map[string]any{
		"PKCE":                     {"code_challenge_methods_supported": []string{"plain"}},
		"does not match issuer":    {"issuer": p.URL + "/other"},
		"disallowed scheme":        {"authorization_endpoint": "javascript:alert(1)"},
		"names no web addresses":   {"token_endpoint": ""},
		"it registers no clients,": {"registration_endpoint": ""},
	} {
		p.Change(func(s *settings) { s.Metadata = metadata })
		expect(t, r.connect(first, p), want)
	}

	p.Change(func(s *settings) { s.Metadata, s.Resource = nil, map[string]any{"resource": p.URL + "/someone-else"} })
	address, browserKey, err := r.begin(first)
	must(t, err)
	expect(t, address, "resource="+url.QueryEscape(p.URL+"/mcp")+"&")
	answer := p.Agree(address)
	answer.Set("iss", p.URL+"/other")
	_, err = r.Finish(first, answer, browserKey)
	expect(t, err, "denied", "did not come from")
	_, _, err = r.Begin(first, destinationOf(r.needs[0]).id(), "another provider", base)
	expect(t, err, "conflict", "has changed")
}

func TestAddressesGoThroughTheGuard(t *testing.T) {
	unnamed := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was reached", r.URL) }))
	defer unnamed.Close()
	p := providertest.New(t, settings{User: "first"})
	p.Mux.Handle("/redirect", http.RedirectHandler(unnamed.URL, http.StatusTemporaryRedirect))
	r, first := open(t, storetest.SQLite(t), firstKey), as(t, "first")

	for _, need := range []tool.Credential{accountAt(p, providertest.ClientSecret), serverAt(p)} {
		need.Uploaded, need.Net = true, []string{hostOf(p.URL)}
		r.needs, r.options.PrivateHosts = []tool.Credential{need}, nil
		expect(t, r.connect(first, p), "may not reach "+hostOf(p.URL))
		r.options.PrivateHosts = []string{hostOf(p.URL)}
		must(t, r.connect(first, p))
	}

	r.needs, r.options.PrivateHosts = []tool.Credential{serverAt(p)}, nil
	for _, leads := range []settings{
		{Resource: map[string]any{"authorization_servers": []string{unnamed.URL}}},
		{Metadata: map[string]any{"registration_endpoint": unnamed.URL}},
		{Metadata: map[string]any{"token_endpoint": unnamed.URL}},
		{Metadata: map[string]any{"token_endpoint": p.URL + "/redirect"}},
	} {
		p.Change(func(s *settings) { *s = leads })
		expect(t, r.connect(first, p), "may not reach "+hostOf(unnamed.URL))
	}
	r.options.PrivateHosts = []string{hostOf(unnamed.URL)}
	expect(t, r.connect(first, p), "a redirect to another host")
}
