//go:build unix

package browser

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/testenv"
)

// behindNginx serves a project at an https address, through nginx with the example that the manual gives.
func behindNginx(t *testing.T) *visit {
	program := testenv.Nginx(t)
	v := prepare(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	address := listener.Addr().String()
	v.url = "https://" + strings.Replace(address, "127.0.0.1", publicHost, 1)
	upstream := strings.TrimPrefix(v.serve(nil, "--public-url", v.url), "http://")

	settings := read(t, "../../deploy/nginx.conf")
	for directive, ours := range map[string]string{"resolver": "", "server": "server " + upstream + ";", "listen": "listen " + address + " ssl http2;"} {
		line := regexp.MustCompile(`(?m)^ *` + directive + ` .*;$`)
		if !line.MatchString(settings) {
			t.Fatalf("deploy/nginx.conf has no line for %s", directive)
		}
		settings = line.ReplaceAllString(settings, ours)
	}
	certificate, key := testenv.Certificate(t)
	dir := testenv.Project(t, map[string]string{"nginx.conf": read(t, "testdata/nginx.conf"), "toolrack.conf": settings, "cert.pem": certificate, "key.pem": key})
	v.openTab()

	// The port has been held until now, so that no other test could take it. nginx writes its id once it listens.
	must(t, listener.Close())
	nginx := exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.Stderr = t.Output()
	must(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() })
	v.await("nginx listens", func() bool {
		_, err := os.Stat(dir + "/nginx.pid")
		return err == nil
	})

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(certificate))
	v.client.Transport = &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots},
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		},
	}
	return v
}

func (v *visit) cookies() []*network.Cookie {
	v.t.Helper()
	return command(v, network.GetCookies, network.GetCookiesParams{URLs: []string{v.url + "/console/chat"}}).Cookies
}

func TestBehindATLSProxy(t *testing.T) {
	v := behindNginx(t)
	if want := "Connect an MCP client to " + v.url + "/mcp"; !strings.Contains(v.greeting, want) {
		t.Errorf("serve should say %q, and said:\n%s", want, v.greeting)
	}
	v.open(v.link)
	v.see("#welcome", "What would you like to know?")
	if cookies := v.cookies(); len(cookies) != 1 || !cookies[0].Secure || !cookies[0].HTTPOnly {
		t.Errorf("expected one cookie, Secure and HttpOnly, and got %s", v.encode(cookies))
	}

	// The first word can be seen only if nothing on the way waits for the rest.
	hold := make(chan struct{})
	v.model.Script(calls("service_health"), llmtest.Answer{Text: "OrderService is **degraded**.", Hold: hold})
	v.ask("Is OrderService healthy?")
	v.see(".prose", "OrderService")
	v.lacks(".prose strong")
	close(hold)
	v.see(".prose strong", "degraded")
	v.idle()

	v.open("/console/tools")
	v.write("tools/greet.js", greetsItsUser)
	v.see("#found", "greet")

	v.open("/console/settings/agents")
	v.fill("name", "support")
	v.fill("tools", "greet\r")
	v.told("Saved")
	v.click(".connect summary")
	v.see(".connect pre", v.url+"/agents/support/mcp")

	v.signOut()
	if cookies := v.cookies(); len(cookies) != 0 {
		t.Errorf("after signing out, the browser has %s", v.encode(cookies))
	}

	ctx := context.WithValue(t.Context(), oauth2.HTTPClient, v.client)
	transport := &mcp.StreamableClientTransport{Endpoint: v.url + "/mcp", HTTPClient: v.allowClient(ctx)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "editor", Version: "1"}, nil).Connect(ctx, transport, nil)
	must(t, err)
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "greet"})
	must(t, err)
	if got := v.encode(result); !strings.Contains(got, "as operator") {
		t.Errorf("the client that was allowed got %s", got)
	}
}

// allowClient takes a client from discovery through the consent page, and returns what sends its requests.
func (v *visit) allowClient(ctx context.Context) *http.Client {
	t := v.t
	editor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Back in the editor") }))
	defer editor.Close()
	defer editor.CloseClientConnections()
	var found struct {
		Authorize string `json:"authorization_endpoint"`
		Token     string `json:"token_endpoint"`
		Client    string `json:"client_id"`
	}
	must(t, json.Unmarshal([]byte(v.api("GET /.well-known/oauth-authorization-server", "")), &found))
	must(t, json.Unmarshal([]byte(v.api("POST /oauth/register", v.encode(map[string]any{
		"client_name": "An editor", "redirect_uris": []string{editor.URL + "/back"}, "token_endpoint_auth_method": "none",
	}))), &found))
	client := oauth2.Config{
		ClientID: found.Client, RedirectURL: editor.URL + "/back",
		Endpoint: oauth2.Endpoint{AuthURL: found.Authorize, TokenURL: found.Token, AuthStyle: oauth2.AuthStyleInParams},
	}
	verifier := oauth2.GenerateVerifier()
	v.open(client.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", v.url+"/mcp")))
	v.fill("token", v.token+"\r")
	v.see("h1", "Allow An editor to use your tools?")
	v.until(fmt.Sprintf("location.origin === %q", v.url))
	v.click("[value=allow]")
	v.see("body", "Back in the editor")
	code := v.eval("new URLSearchParams(location.search).get('code')")
	token, err := client.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	must(t, err)
	return client.Client(ctx, token)
}
