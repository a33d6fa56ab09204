package conformance

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
)

// The suite prints an address for a person to open, and waits for them to allow it.
func TestAuthorizationServer(t *testing.T) {
	const suite = "node_modules/@modelcontextprotocol/conformance/dist/index.js"
	node(t, suite, "--version")
	rack := open(t, testenv.Project(t, nil))
	defer rack.Close()
	server := httptest.NewServer(rack.Handler())
	defer server.Close()
	client, err := oauthex.RegisterClient(t.Context(), server.URL+"/oauth/register",
		&oauthex.ClientRegistrationMetadata{RedirectURIs: []string{"http://127.0.0.1/callback"}, TokenEndpointAuthMethod: "none"}, nil)
	storetest.Must(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	storetest.Must(t, err)
	_, port, _ := net.SplitHostPort(free.Addr().String())
	free.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	run := exec.CommandContext(ctx, testenv.Node(t), suite, "authorization", "--url", server.URL, "--client-id", client.ClientID, "--resource", server.URL+"/mcp", "--port", port)
	output, err := run.StdoutPipe()
	storetest.Must(t, err)
	run.Stderr = run.Stdout
	storetest.Must(t, run.Start())
	var page, last string
	for lines := bufio.NewScanner(output); lines.Scan(); t.Log(lines.Text()) {
		switch line := lines.Text(); {
		case strings.HasPrefix(line, server.URL+"/oauth/authorize?"):
			page = line
		case strings.HasPrefix(line, "Callback server started"):
			allow(t, page)
		case line != "":
			last = line
		}
	}
	if err := run.Wait(); err != nil || !strings.Contains(last, "3 passed, 0 failed") {
		t.Errorf("the suite ended with %q, %v", last, err)
	}
}

// allow does what a browser would: it opens the page, presses the button, and goes back to the client.
func allow(t *testing.T, page string) {
	t.Helper()
	send := func(method, address, body string, header http.Header) (reached, next string) {
		request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
		storetest.Must(t, err)
		request.Header = header
		response, err := http.DefaultClient.Do(request)
		storetest.Must(t, err)
		response.Body.Close()
		return response.Request.URL.String(), response.Header.Get("Location")
	}
	person := http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/x-www-form-urlencoded"}}
	consent, _ := send(http.MethodGet, page, "", person)
	_, back := send(http.MethodPost, consent, "decision=allow", person)
	send(http.MethodGet, back, "", http.Header{})
}
