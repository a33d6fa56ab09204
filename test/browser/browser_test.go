// Package browser tests the console in Chromium. With TOOLRACK_SCREENSHOTS set to a folder, it saves a picture of every page there.
//
// The tests take turns in one browser. They act only through the methods in page_test.go, which wait until the page is ready.
package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/internal/testenv"
)

// patience runs out only in a test that fails, so it can be long.
const patience = time.Minute

// publicHost is the only name that the browser can look up. It leads to loopback.
const publicHost = "tools.example.com"

var (
	// browser is nil until a test needs it.
	browser context.Context
	// cache is shared by all the servers, so that they compile and bundle the same things once.
	cache string
)

func TestMain(m *testing.M) {
	var err error
	if cache, err = os.MkdirTemp("", "toolrack-browser-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(cache)
	m.Run()
	if browser != nil {
		ctx, cancel := context.WithTimeout(browser, patience)
		defer cancel()
		_ = chromedp.Cancel(ctx) // Every result is in by now.
	}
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

func launch(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("ignore-certificate-errors", true),
		chromedp.Flag("host-resolver-rules", "MAP "+publicHost+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// These cost processor time, for parts of the browser that no test uses.
		chromedp.Flag("disable-features", "Translate,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton"),
		chromedp.WSURLReadTimeout(patience))
	ctx, _ := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx)
	must(t, chromedp.Do(ctx))
	return ctx
}

// openTab gives the test a tab without cookies, in which any error of a script fails it.
func (v *visit) openTab() {
	t := v.t
	if browser == nil {
		browser = launch(t)
	}
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewWindow(false))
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
	probe := api.Transform(read(t, "testdata/page.ts"), api.TransformOptions{Loader: api.LoaderTS, Format: api.FormatIIFE})
	if len(probe.Errors) > 0 {
		t.Fatal(probe.Errors[0].Text)
	}
	command(v, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: string(probe.Code), RunImmediately: new(true)})
	command(v, network.ClearBrowserCookies, cdp.Empty{})
	v.look(wide, "light")
}

// command sends the tab a command of the DevTools protocol.
func command[P, R any](v *visit, name cdp.Command[P, R], params P) R {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.ctx, patience)
	defer cancel()
	result, err := chromedp.Call(ctx, name, params)
	must(v.t, err)
	return result
}
