package hostapi

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

const value = `made+up/key="7c41`

func withSecrets(t *testing.T, up, other *server) (*Session, map[string]string) {
	t.Setenv("KEY", value)
	t.Setenv("IN_BODY", `b&"dy-9d2e`)
	t.Setenv("HOOK", up.URL+"/hooks/T0/x81")
	toolset := granting(other.host)
	hosts := []string{up.host}
	toolset.Secrets = map[string]config.Secret{"KEY": {Hosts: hosts}, "IN_BODY": {Hosts: hosts, Body: true}, "HOOK": {Hosts: hosts}}
	session := newSession(t, toolset)
	return session, session.guard.Env()
}

func basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("robot:"+password))
}

func TestSecrets(t *testing.T) {
	up, other := newServer(t), newServer(t)
	session, env := withSecrets(t, up, other)
	key, inBody := env["KEY"], env["IN_BODY"]
	bearer := []string{"X-Key", key}
	hop := func(from *server, to string) string {
		return from.URL + "/redirect?status=307&to=" + url.QueryEscape(to)
	}

	for name, c := range map[string]struct {
		args sendArgs
		body string
		// sent is what the secret's host gets; without it, want is the denial or the other host's answer.
		sent, want string
	}{
		"header":             {sendArgs{URL: up.URL, Headers: bearer}, "", "X-Key: " + value, "X-Key: " + key},
		"query":              {sendArgs{URL: up.URL + "/?k=" + key}, "", "/?k=made%2Bup%2Fkey%3D%227c41\n", "/?k=" + key},
		"path":               {sendArgs{URL: up.URL + "/bot" + key}, "", "/botmade+up/key=%227c41\n", "/bot" + key},
		"basic":              {sendArgs{URL: up.URL, Headers: []string{"Authorization", basic(key)}}, "", basic(value), basic(key)},
		"whole URL":          {sendArgs{URL: env["HOOK"] + "?a"}, "", "GET /hooks/T0/x81?a\n", ""},
		"JSON body":          {sendArgs{URL: up.URL, Method: "POST"}, `["` + inBody + `"]`, `["b&\"dy-9d2e"]`, inBody},
		"form body":          {sendArgs{URL: up.URL, Method: "POST", Type: "application/x-www-form-urlencoded"}, "s=" + inBody, "s=b%26%22dy-9d2e", inBody},
		"same host":          {sendArgs{URL: hop(up, "/next"), Headers: bearer}, "", "GET /next", key},
		"body not allowed":   {sendArgs{URL: up.URL, Method: "POST"}, key, "", `KEY = { hosts = ["` + up.host + `"], body = true }`},
		"other host":         {sendArgs{URL: other.URL, Headers: bearer}, "", "", `add "` + other.host + `" to the hosts of KEY`},
		"other host's query": {sendArgs{URL: other.URL + "/?" + key}, "", "", "may not send the secret KEY to " + other.host},
		"other host's body":  {sendArgs{URL: other.URL, Method: "POST"}, inBody, "", "may not send the secret IN_BODY to " + other.host},
		"other host's basic": {sendArgs{URL: other.URL, Headers: []string{"Authorization", basic(key)}}, "", "", "may not send"},
		"other base64":       {sendArgs{URL: up.URL, Headers: []string{"X-Key", basic(key)[6:]}}, "", "", "reveal = true"},
		"not a URL":          {sendArgs{URL: key + "/path"}, "", "", "reveal = true"},
		"Host header":        {sendArgs{URL: up.URL, Raw: true, Headers: []string{"Host", "b.test", "X-Key", key}}, "", "", "under another Host header"},
		"redirect drops it":  {sendArgs{URL: hop(up, other.URL), Headers: bearer}, "", "", "!X-Key"},
		"redirect copies it": {sendArgs{URL: hop(up, other.URL+"/?k="+key)}, "", "", "after a redirect"},
		"redirected body":    {sendArgs{URL: hop(up, other.URL), Method: "POST"}, inBody, "", "after a redirect"},
	} {
		t.Run(name, func(t *testing.T) {
			scope := session.NewScope("probe")
			head, text, failure := fetchAll(scope, c.args, c.body)
			expect(t, outcome(text, failure)+head.URL+head.Headers, c.want, "!7c41", "!9d2e")
			expect(t, up.saw(), c.sent)
			if denials := scope.End(false); (failure != nil) != (len(denials) == 1) {
				t.Errorf("failure %v, denials %v", failure, denials)
			}
		})
	}
	expect(t, other.saw(), "!7c41", "!9d2e", "!"+key, "!"+inBody)
	expect(t, up.saw(), "!"+key, "!"+inBody)
}

func TestSecretsInStreamedUpload(t *testing.T) {
	up := newServer(t)
	session, env := withSecrets(t, up, newServer(t))
	send := func(placeholder string) string {
		return outcome(upload(session.NewScope("probe"), sendArgs{URL: up.URL, Method: "POST"}, "<"+placeholder[:9], placeholder[9:]+">"))
	}
	expect(t, send(env["IN_BODY"]), "<"+env["IN_BODY"]+">")
	expect(t, send(env["KEY"]), "ERR_ACCESS_DENIED", "body = true")
	expect(t, up.saw(), `<b&"dy-9d2e>`, "!"+env["KEY"][:9])
}

func TestSecretsInStreamedResponse(t *testing.T) {
	up := newServer(t)
	proceed := make(chan struct{})
	up.HandleFunc("/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Content-Encoding", "gzip")
		writer := gzip.NewWriter(w)
		defer writer.Close()
		for _, piece := range []string{"data: 1\n\n", "data: " + value[:6], value[6:] + "\n\n"} {
			_, _ = io.WriteString(writer, piece)
			_ = writer.Flush()
			w.(http.Flusher).Flush()
			<-proceed
		}
	})
	defer close(proceed)
	session, env := withSecrets(t, up, newServer(t))
	scope := session.NewScope("probe")

	head, got, failure := ask[responseHead](scope, "http.send", sendArgs{URL: up.URL + "/events", Raw: true}, "")
	expect(t, head.Headers, "!gzip")
	// The server sends no more until each piece has arrived.
	for _, want := range []string{"data: 1\n\n", "data: ", env["KEY"] + "\n\n"} {
		for len(got) < len(want) && failure == nil {
			var piece string
			_, piece, failure = ask[bool](scope, "http.read", readArgs{Handle: head.Handle}, "")
			got += piece
		}
		if got != want {
			t.Fatalf("got %q, want %q (%v)", got, want, failure)
		}
		got = ""
		proceed <- struct{}{}
	}
}
