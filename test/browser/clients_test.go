package browser

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

const greetsItsUser = "function execute() { return 'as ' + __userId; }\n"

// connectClient has an official MCP client sign in at an endpoint, call a tool as user, and be revoked.
func (v *visit) connectClient(version, endpoint, user string, signIn func()) {
	t := v.t
	node := testenv.Node(t)
	if _, err := os.Stat("../clients/node_modules"); err != nil && os.Getenv("CI") == "" {
		t.Skip("this needs the official clients. Run: npm ci --prefix test/clients")
	}
	v.write("tools/greet.js", greetsItsUser)

	ctx, cancel := context.WithTimeout(t.Context(), 6*patience)
	defer cancel()
	script := exec.CommandContext(ctx, node, "../clients/signin.mjs", version, v.url+endpoint)
	var complaints bytes.Buffer
	script.Stderr = &complaints
	input, err := script.StdinPipe()
	must(t, err)
	output, err := script.StdoutPipe()
	must(t, err)
	must(t, script.Start())
	lines := bufio.NewScanner(output)
	next := func() string {
		if !lines.Scan() {
			t.Fatalf("the client ended: %v\n%s", script.Wait(), &complaints)
		}
		return lines.Text()
	}

	v.open(next())
	v.see("h1", "Sign in to toolrack")
	signIn()
	v.see("h1", "Allow An editor to use your tools?")
	v.see("#destination", "http://127.0.0.1:")
	v.see("dd", user)
	v.inspect("consent")
	v.awaitTool("greet")
	v.click("[value=allow]")
	v.see("h1", "Back in the editor")
	if got := next(); got != "connected as "+user {
		t.Errorf("the client said %q", got)
	}

	v.open("/console/me/clients")
	v.see("#clients li", "An editor")
	v.inspect("clients")
	v.click("[name=revoke]")
	v.see("#clients", "not allowed any client")
	must(t, input.Close())
	if err := script.Wait(); err != nil {
		t.Errorf("after the revocation: %v\n%s", err, &complaints)
	}
}

func TestAClientSignsInWithAToken(t *testing.T) {
	v := start(t)
	v.connectClient("v1", "/mcp", "operator", func() { v.fill("token", v.token+"\r") })
}

func TestAClientSignsInAtAProviderThatRegistersNone(t *testing.T) {
	provider, flags := startProvider(t)
	// The browser goes there to sign in, and again for the client's own refresh token.
	for range 2 {
		provider.QueueUser(person("dev"))
	}
	v := start(t, append(flags, "--oidc-default-role", "caller")...)
	v.api("PUT /v1/agents/support", `{"tools":["greet"]}`)
	v.connectClient("v2", "/agents/support/mcp", "dev", func() { v.click("#provider") })
}
