package signin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

func (s *site) clients(token string) (list []struct{ ID, Name string }) {
	s.t.Helper()
	body := struct{ Clients any }{&list}
	storetest.Must(s.t, json.Unmarshal([]byte(s.as(token, "GET /v1/me/clients", "").is(200).body), &body))
	return list
}

// age moves a column of times back to 1970.
func (s *site) age(table, column string) {
	s.t.Helper()
	_, err := storetest.Open(s.t, s.db).ExecUnsynced(s.t.Context(), store.SQL("UPDATE "+table+" SET "+column+" = 1"))
	storetest.Must(s.t, err)
}

// race sends one refresh token to each site at once, and gives the one that takes its place.
func (c *client) race(refresh string, sites ...*site) string {
	won := make(chan string, len(sites))
	var racers sync.WaitGroup
	for _, s := range sites {
		racers.Go(func() {
			if answer := c.at(s).refresh(refresh); answer.status == 200 {
				won <- answer.get("refresh_token")
			}
		})
	}
	if racers.Wait(); len(won) != 1 {
		c.t.Fatalf("one refresh token was redeemed %d times", len(won))
	}
	return <-won
}

func TestAcrossReplicas(t *testing.T) {
	storetest.Both(t, func(t *testing.T, db string) {
		one, two := serve(t, toolrack.Options{DB: db}), serve(t, toolrack.Options{DB: db})
		signedOut := func(access string) {
			t.Helper()
			for _, replica := range []*site{one, two} {
				storetest.Eventually(t, "the client is signed out", func() bool { return replica.call(access, "/mcp").status == 401 })
			}
		}
		_, manager := one.token(operatorToken, "manager", "manager")
		tokenID, dev := one.token(manager, "dev", "developer")
		c := two.register().at(one)
		c.ask().is(401, "Sign in to toolrack", "a..b")
		one.signIn(dev)
		c.ask().is(200, "An editor", callback, "<strong>dev</strong>")
		sent := c.allow().is(204).sent()
		if sent.Get("iss") != one.url || sent.Get("state") != "a..b c" {
			t.Errorf("the client was sent %v", sent)
		}
		first, spent := c.at(two).exchange(sent.Get("code")).tokens()
		want := one.call(dev, "/mcp").is(200, "developer", "north", "manager").body
		one.call(first, "/mcp").is(200, want)

		second, refresh := c.refresh(spent).tokens()
		two.call(first, "/mcp").is(200, want)
		two.call(second, "/mcp").is(200, want)
		c.at(two).refresh(spent).is(400, "invalid_grant", "just been used")
		_, refresh = c.refresh(refresh).tokens()
		c.at(two).refresh(spent).is(400, "invalid_grant", "used twice")
		c.refresh(refresh).is(400, "invalid_grant")
		signedOut(first)
		signedOut(second)

		first, spent = c.connect()
		c.refresh(spent).tokens()
		one.age("oauth_grants", "renewed")
		c.refresh(spent).is(400, "invalid_grant", "used twice")
		signedOut(first)

		_, refresh = c.connect()
		access, _ := c.refresh(c.race(refresh, one, two, one, two)).tokens()
		two.call(access, "/mcp").is(200)
		list := two.clients(dev)
		if len(list) != 1 || list[0].Name != "An editor" {
			t.Fatalf("got the clients %v", list)
		}
		_, namesake := one.token(operatorToken, "dev", "developer")
		for _, other := range []string{manager, namesake} {
			one.as(other, "DELETE /v1/me/clients/"+list[0].ID, "").is(404)
		}
		one.as(dev, "DELETE /v1/me/clients/"+list[0].ID, "").is(204)
		signedOut(access)

		access, refresh = c.connect()
		one.send("POST /oauth/revoke", "client_id="+one.register().id+"&token="+refresh).is(200)
		two.call(access, "/mcp").is(200)
		one.send("POST /oauth/revoke", "client_id="+c.id+"&token="+refresh).is(200)
		signedOut(access)

		access, refresh = c.connect()
		two.call(access, "/mcp").is(200)
		one.as(manager, "DELETE /v1/tokens/"+tokenID, "").is(204)
		signedOut(access)
		c.refresh(refresh).is(400, "invalid_grant")
		one.as(manager, "GET /v1/acts", "").is(200, "client.allow", "client.revoke", "used twice")
	})
}

func TestBadExchanges(t *testing.T) {
	s := serve(t, toolrack.Options{})
	s.signIn(operatorToken)
	c, other := s.register(), s.register()
	code := c.allow("resource", s.url+"/mcp").sent().Get("code")
	c.exchange(code, "code_verifier", other.verifier).is(400, "invalid_grant", "code_verifier")
	c.exchange(code, "code_verifier", "").is(400, "invalid_grant", "code_verifier")
	c.exchange(code, "redirect_uri", "http://127.0.0.1:1/callback").is(400, "invalid_grant", "redirect_uri")
	c.exchange(code, "client_id", other.id).is(400, "invalid_grant")
	c.exchange(code, "client_id", "nobody").is(401, "invalid_client")
	c.exchange(code, "resource", "https://other.example/mcp").is(400, "invalid_target")
	c.exchange(code, "resource", s.url+"/agents/support/mcp").is(400, "invalid_target")
	c.refresh(code).is(400, "invalid_grant")
	for _, grant := range []string{"", "password", "client_credentials", "urn:ietf:params:oauth:grant-type:device_code"} {
		c.exchange(code, "grant_type", grant).is(400, `"error"`)
	}
	s.send("POST /oauth/token", strings.Repeat("a", 20<<10)).is(400, "16 KB")
	s.send("GET /oauth/token", "").is(405)

	access, refresh := c.exchange(code).tokens()
	other.refresh(refresh).is(400, "invalid_grant")
	c.refresh(access).is(400, "invalid_grant")
	s.call(refresh, "/mcp").is(401)
	s.call(access, "/mcp").is(200)
	c.exchange(code).is(400, "invalid_grant", "used twice")
	s.call(access, "/mcp").is(401)

	made := s.send("POST /oauth/register", `{"redirect_uris":["`+callback+`"]}`).is(201, "client_secret_basic")
	c.id = made.get("client_id")
	code = c.allow().sent().Get("code")
	c.exchange(code).is(401, "invalid_client")
	_, refresh = c.exchange(code, "client_secret", made.get("client_secret")).tokens()
	basic := &http.Request{Header: http.Header{}}
	basic.SetBasicAuth(c.id, made.get("client_secret"))
	s.send("POST /oauth/token", "grant_type=refresh_token&refresh_token="+refresh, "Authorization", basic.Header.Get("Authorization")).tokens()
}

func TestATokenOpensOnlyItsEndpoint(t *testing.T) {
	s := serve(t, toolrack.Options{})
	s.as(operatorToken, "PUT /v1/agents/support", `{"tools":["*"]}`).is(200)
	s.signIn(operatorToken)
	c := s.register()
	c.ask("resource", s.url+"/agents/support/mcp").is(200, "the agent <strong>support</strong>")
	for resource, want := range map[string]string{"": "200 200", s.url + "/": "200 200", s.url + "/mcp": "200 401", s.url + "/agents/support/mcp": "401 200"} {
		_, refresh := c.connect("resource", resource)
		access, _ := c.refresh(refresh).tokens()
		if got := fmt.Sprint(s.call(access, "/mcp").status, s.call(access, "/agents/support/mcp").status); got != want {
			t.Errorf("a token for %q got %s, want %s", resource, got, want)
		}
	}

	access, _ := c.connect()
	s.send("POST /console/signout", "").is(204)
	for _, route := range []string{"GET /v1/tokens", "POST /v1/tools/whoami", "GET /metrics", "GET /console/tools", "POST /console/authorize?" + c.query()} {
		s.as(access, route, "").is(401)
	}
	s.send("POST /console/signin", "token="+access).is(403, "an MCP client's")
}

func TestRevokingAClientStopsItsCall(t *testing.T) {
	started, stopped := make(chan struct{}), make(chan struct{})
	s := serve(t, toolrack.Options{Tools: []tool.Tool{tool.New("wait", "Waits.", func(ctx context.Context, _ struct{}) (string, error) {
		close(started)
		select {
		case <-ctx.Done():
			close(stopped)
		case <-time.After(time.Minute):
		}
		return "", nil
	})}})
	s.signIn(operatorToken)
	access, _ := s.register().connect()
	var call sync.WaitGroup
	call.Go(func() {
		s.as(access, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wait"}}`)
	})
	<-started
	s.as(operatorToken, "DELETE /v1/me/clients/"+s.clients(operatorToken)[0].ID, "").is(204)
	call.Wait()
	storetest.Eventually(t, "the tool has stopped", func() bool {
		select {
		case <-stopped:
			return true
		default:
			return false
		}
	})
}

func TestExpiry(t *testing.T) {
	s := serve(t, toolrack.Options{})
	until := time.Now().Add(20 * time.Minute)
	brief := s.as(operatorToken, "POST /v1/tokens", `{"user":"dev","role":"caller","expires":"`+until.Format(time.RFC3339)+`"}`).is(201).get("token")
	s.signIn(brief)
	c := s.register()
	granted := c.exchange(c.allow().sent().Get("code"))
	var lifetime struct {
		Seconds int `json:"expires_in"`
	}
	if err := json.Unmarshal([]byte(granted.body), &lifetime); err != nil || lifetime.Seconds < 1 || lifetime.Seconds > 20*60 {
		t.Errorf("a token of 20 minutes gave %s", granted.body)
	}
	s.as(brief, "GET /v1/me/clients", "").is(200, `"expires":"`+until.UTC().Format(time.RFC3339))

	access, refresh := granted.tokens()
	s.age("oauth_tokens", "stale")
	s.call(access, "/mcp").is(401, "expired")
	_, refresh = c.refresh(refresh).tokens()
	code := c.allow().sent().Get("code")
	s.age("oauth_grants", "expires")
	c.refresh(refresh).is(400, "invalid_grant", "expired")
	c.exchange(code).is(400, "invalid_grant", "expired")
	s.as(brief, "GET /v1/me/clients", "").is(200, `"clients":[]`)
}

func TestAnotherOperatorTokenEndsItsGrants(t *testing.T) {
	before := serve(t, toolrack.Options{})
	before.signIn(operatorToken)
	c := before.register()
	access, refresh := c.connect()
	serve(t, toolrack.Options{DB: before.db}).call(access, "/mcp").is(200)
	after := serve(t, toolrack.Options{DB: before.db, Token: "another-token"})
	after.call(access, "/mcp").is(401)
	c.at(after).refresh(refresh).is(400, "invalid_grant")
}

func TestWhatIsStored(t *testing.T) {
	s := serve(t, toolrack.Options{})
	_, dev := s.token(operatorToken, "dev", "caller")
	s.signIn(dev)
	c := s.register()
	code := c.allow().sent().Get("code")
	access, refresh := c.exchange(code).tokens()
	pending := c.allow().sent().Get("code")

	s.as(dev, "POST /v1/tools/whoami", `{"note":"`+access+" "+refresh+`"}`)

	var stored []byte
	for _, file := range []string{s.db, s.db + "-wal"} {
		content, err := os.ReadFile(file)
		storetest.Must(t, err)
		stored = append(stored, content...)
	}
	for text, want := range map[string]bool{c.id: true, code: false, pending: false, access: false, refresh[:20]: false, refresh[len(refresh)-20:]: false} {
		if bytes.Contains(stored, []byte(text)) != want {
			t.Errorf("whether the database has %s: got %v", text, !want)
		}
	}

	var archive bytes.Buffer
	storetest.Must(t, storetest.Open(t, s.db).Backup(t.Context(), &archive))
	db := storetest.SQLite(t)
	storetest.Must(t, store.Restore(t.Context(), db, &archive))
	restored := serve(t, toolrack.Options{DB: db})
	restored.call(access, "/mcp").is(200)
	c.at(restored).refresh(refresh).tokens()
	c.at(restored).exchange(pending).tokens()
}

func TestBounds(t *testing.T) {
	s := serve(t, toolrack.Options{})
	s.signIn(operatorToken)
	c, unused := s.register(), s.register()
	oldest, _ := c.connect()
	var refresh string
	for range 100 {
		_, refresh = c.connect()
	}
	s.call(oldest, "/mcp").is(401)
	if count := len(s.clients(operatorToken)); count != 100 {
		t.Errorf("got %d clients", count)
	}
	storetest.Must(t, storetest.Open(t, s.db).Write(t.Context(), func(tx *store.Tx) error {
		var flood []any
		for i := range 1999 {
			flood = append(flood, fmt.Sprint(i), "", "[]", time.Now())
		}
		return tx.Insert(t.Context(), store.SQL("INSERT INTO oauth_clients (id, name, redirects, touched) VALUES {{values}}"), 4, flood)
	}))
	s.register().ask().is(200)
	unused.ask().is(422, "does not know the client")
	c.refresh(refresh).tokens()
}
