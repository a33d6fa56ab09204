// Package browser tests the console in Chromium. With TOOLRACK_SCREENSHOTS set to a folder, it saves a picture of every page there.
package browser

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/testenv"
)

const patience = 30 * time.Second

// A visit is one browser at one server, which was started as a user starts it.
type visit struct {
	t                     *testing.T
	ctx                   context.Context
	model                 *llmtest.Server
	dir, url, link, token string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	return string(text)
}

func start(t *testing.T, flags ...string) *visit {
	chromium := testenv.Program(t, "chromium")
	v := &visit{t: t, model: llmtest.New(t)}
	files := v.model.Files("anthropic/claude-haiku-4-5")
	files["toolrack.toml"] += "\ndocs = [\"docs\"]\n[allow]\nenv = [\"REGION\"]\n"
	files["docs/orders.md"] = "# OrderService\n\nThe checkout team owns it.\n"
	files["tools/ops.ts"] = read(t, "testdata/tools/ops.ts")
	v.dir = testenv.Project(t, files)
	v.serve(flags...)

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	v.ctx = ctx
	must(t, chromedp.Do(ctx))
	must(t, chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("the page threw: %v", e.ExceptionDetails)
		case *log.EventEntryAdded:
			if strings.Contains(e.Entry.Text, "Content Security Policy") {
				t.Errorf("the page broke its own policy: %s", e.Entry.Text)
			}
		case *page.EventJavascriptDialogOpening:
			go chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) //nolint:errcheck // The next step fails.
		}
	}))
	v.do(chromedp.EmulateViewport(1200, 760))
	return v
}

func (v *visit) serve(flags ...string) {
	server := exec.CommandContext(v.t.Context(), testenv.Binary(v.t), append([]string{"-C", v.dir, "serve", "--addr", "127.0.0.1:0"}, flags...)...)
	// The developer's own keys and token must not take the place of the project's.
	server.Env = []string{"TOOLRACK_CACHE=" + v.t.TempDir()}
	output, err := server.StderrPipe()
	must(v.t, err)
	must(v.t, server.Start())
	v.t.Cleanup(func() { _ = server.Wait() })
	lines, link := bufio.NewScanner(output), regexp.MustCompile(`(http://\S+)/console/signin#(\S+)`)
	for v.link == "" && lines.Scan() {
		if match := link.FindStringSubmatch(lines.Text()); match != nil {
			v.link, v.url, v.token = match[0], match[1], match[2]
		}
	}
	if v.link == "" {
		v.t.Fatal("serve printed no sign-in link")
	}
	go io.Copy(io.Discard, output) //nolint:errcheck // It ends with the server.
}

func signedIn(t *testing.T) *visit {
	v := start(t)
	v.do(chromedp.Navigate(v.link))
	v.see("#welcome", "What would you like to know?")
	return v
}

// api sends a request as the operator.
func (v *visit) api(route, body string) string {
	v.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, v.url+path, strings.NewReader(body))
	must(v.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + v.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(v.t, err)
	return string(answer)
}

func (v *visit) write(name, text string) {
	must(v.t, os.WriteFile(filepath.Join(v.dir, name), []byte(text), 0o600))
}

func (v *visit) do(steps ...chromedp.Action[chromedp.Void]) {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.ctx, patience)
	defer cancel()
	must(v.t, chromedp.Do(ctx, steps...))
}

func (v *visit) open(path string) {
	v.t.Helper()
	v.do(chromedp.Navigate(v.url + path))
}

// until waits for an expression to hold, across any change of page.
func (v *visit) until(expression string) {
	v.t.Helper()
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); <-ticker.C {
		if holds, _ := chromedp.Run(v.ctx, chromedp.Evaluate[bool](`document.readyState === 'complete' && Boolean(`+expression+`)`)); holds {
			return
		}
	}
	v.t.Fatalf("this never held: %s\nThe page says:\n%s", expression, v.eval("document.body.innerText"))
}

func (v *visit) eval(expression string) string {
	v.t.Helper()
	text, err := chromedp.Run(v.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	must(v.t, err)
	return text
}

// see waits until an element that is in sight has the text.
func (v *visit) see(selector, text string) {
	v.t.Helper()
	v.until(fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))`, selector, text))
}

func (v *visit) lacks(selector string) {
	v.t.Helper()
	v.until(fmt.Sprintf(`!document.querySelector(%q)`, selector))
}

func (v *visit) click(selector string) {
	v.t.Helper()
	v.see(selector, "")
	v.do(chromedp.Click(chromedp.CSS(selector)))
}

// fill types into a control, in place of what it has. A carriage return at the end is the Enter key.
func (v *visit) fill(name, keys string) {
	v.t.Helper()
	selector := fmt.Sprintf("[name=%q]", name)
	v.see(selector, "")
	v.eval(fmt.Sprintf(`(e => { e.focus(); e.select(); return '' })(document.querySelector(%q))`, selector))
	text, enter := strings.CutSuffix(keys, "\r")
	v.do(chromedp.KeyEvent(text))
	if enter {
		// KeyEvent would type the character even where the page prevents that.
		_, err := chromedp.Call(v.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r"})
		must(v.t, err)
	}
}

// inspect has axe check the page as it stands, wide and light, then narrow and dark. Pictures are of all four.
func (v *visit) inspect(name string) {
	v.t.Helper()
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	if err != nil {
		if os.Getenv("CI") != "" {
			v.t.Fatal(err)
		}
		v.t.Log("accessibility is not checked. For that, run: npm ci --prefix test/browser")
		return
	}
	v.eval("if (!window.axe) {" + string(axe) + "\n}; ''")
	folder := os.Getenv("TOOLRACK_SCREENSHOTS")
	for _, look := range []struct {
		width   int64
		scheme  string
		checked bool
	}{{390, "light", false}, {390, "dark", true}, {1200, "dark", false}, {1200, "light", true}} {
		if !look.checked && folder == "" {
			continue
		}
		v.do(chromedp.EmulateViewport(look.width, 760))
		_, err := chromedp.Call(v.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
		})
		must(v.t, err)
		label := fmt.Sprint(name, "-", look.width, "-", look.scheme)
		if folder != "" {
			picture, err := chromedp.Run(v.ctx, chromedp.FullScreenshot(100))
			must(v.t, err)
			must(v.t, os.WriteFile(filepath.Join(folder, label+".png"), picture, 0o600))
		}
		if !look.checked {
			continue
		}
		if faults := v.eval(read(v.t, "testdata/faults.js")); faults != "" {
			v.t.Errorf("%s:\n%s", label, faults)
		}
	}
}
