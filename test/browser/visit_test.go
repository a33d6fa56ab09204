package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/testenv"
)

// A visit is one tab of the browser at one server, which was started as a user starts it.
type visit struct {
	t                     *testing.T
	ctx                   context.Context
	model                 *llmtest.Server
	client                *http.Client
	dir, url, link, token string
	// greeting is what the server printed as it started.
	greeting string
}

// prepare makes a project, which is not served yet.
func prepare(t *testing.T) *visit {
	testenv.Program(t, "chromium")
	v := &visit{t: t, model: llmtest.New(t), client: &http.Client{Timeout: patience}}
	files := v.model.Files("anthropic/claude-haiku-4-5")
	files["toolrack.toml"] += "\ndocs = [\"docs\"]\n[allow]\nenv = [\"REGION\"]\n"
	files["docs/orders.md"] = "# OrderService\n\nThe checkout team owns it.\n"
	files["tools/ops.ts"] = read(t, "testdata/tools/ops.ts")
	v.dir = testenv.Project(t, files)
	return v
}

func start(t *testing.T, flags ...string) *visit {
	v := prepare(t)
	v.url = v.serve(nil, flags...)
	v.openTab()
	return v
}

func signedIn(t *testing.T) *visit {
	v := start(t)
	v.open(v.link)
	v.see("#welcome", "What would you like to know?")
	return v
}

func (v *visit) toolrack(args ...string) *exec.Cmd {
	program := exec.CommandContext(v.t.Context(), testenv.Binary(v.t), args...)
	// The developer's own keys and token must not take the place of the project's.
	program.Dir, program.Env = v.dir, []string{"TOOLRACK_CACHE=" + cache}
	return program
}

var (
	signInLine  = regexp.MustCompile(`https?://\S+/console/signin#(\S+)`)
	servingLine = regexp.MustCompile(`^Serving .* at (http://\S+)`)
)

// serve starts a server and returns its address. It keeps the sign-in link, if one is printed.
func (v *visit) serve(env []string, flags ...string) string {
	v.t.Helper()
	server := v.toolrack(append([]string{"serve", "--addr", "127.0.0.1:0"}, flags...)...)
	server.Env = append(server.Env, env...)
	output, err := server.StderrPipe()
	must(v.t, err)
	must(v.t, server.Start())
	v.t.Cleanup(func() { _ = server.Wait() })
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &said)); lines.Scan(); {
		if match := signInLine.FindStringSubmatch(lines.Text()); match != nil {
			v.link, v.token = match[0], match[1]
		}
		if match := servingLine.FindStringSubmatch(lines.Text()); match != nil {
			v.greeting = said.String()
			go io.Copy(io.Discard, output) //nolint:errcheck // It ends with the server.
			return match[1]
		}
	}
	v.t.Fatalf("serve ended:\n%s", &said)
	return ""
}

// api sends a request with the visit's token, which at first is the operator's.
func (v *visit) api(route, body string) string {
	v.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, v.url+path, strings.NewReader(body))
	must(v.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + v.token}, "Content-Type": {"application/json"}}
	response, err := v.client.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(v.t, err)
	return string(answer)
}

// answers repeats a request until the answer has the text.
func (v *visit) answers(route, body, text string) {
	v.t.Helper()
	v.await(route+" answers with "+text, func() bool { return strings.Contains(v.api(route, body), text) })
}

func (v *visit) awaitTool(name string) {
	v.t.Helper()
	v.answers("GET /v1/tools", "", `"name":"`+name+`"`)
}

func (v *visit) encode(value any) string {
	v.t.Helper()
	text, err := json.Marshal(value)
	must(v.t, err)
	return string(text)
}

// as returns the same visit, with the token of a new user for its requests.
func (v *visit) as(user, role string, namespaces ...string) *visit {
	v.t.Helper()
	wanted := map[string]any{"user": user, "role": role}
	if namespaces != nil {
		wanted["namespaces"] = namespaces
	}
	var made struct{ Token string }
	answer := v.api("POST /v1/tokens", v.encode(wanted))
	if json.Unmarshal([]byte(answer), &made) != nil || made.Token == "" {
		v.t.Fatal(answer)
	}
	other := *v
	other.token = made.Token
	return &other
}

// push submits a version of a toolset.
func (v *visit) push(toolset string, version map[string]any) {
	v.t.Helper()
	if answer := v.api("POST /v1/toolsets/"+toolset+"/versions", v.encode(version)); !strings.Contains(answer, `"state"`) {
		v.t.Fatal(answer)
	}
}

// write replaces a file of the project in one step, so that the server never loads half of it.
func (v *visit) write(name, text string) {
	v.t.Helper()
	whole := filepath.Join(v.t.TempDir(), "whole")
	must(v.t, os.WriteFile(whole, []byte(text), 0o600))
	must(v.t, os.Rename(whole, filepath.Join(v.dir, name)))
}

func (v *visit) addSettings(text string) {
	v.t.Helper()
	v.write("toolrack.toml", read(v.t, filepath.Join(v.dir, "toolrack.toml"))+text)
}
