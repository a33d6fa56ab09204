package browser

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const narrow, wide = 320, 1200

// narrowRules are those of axe whose result depends on the colours, or on what a narrow window hides, shows or scrolls.
var narrowRules = []string{"color-contrast", "link-in-text-block", "scrollable-region-focusable", "button-name", "link-name"}

// inspected holds the names of the pages that have been checked.
var inspected = map[string]bool{}

// look sets the window's width and the colour scheme. Nothing is animated, since that keeps the processor busy.
func (v *visit) look(width int64, scheme string) {
	v.t.Helper()
	v.do(chromedp.EmulateViewport(width, 760))
	command(v, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	v.await("the window has its new size", func() bool {
		resized, _ := evaluate[bool](v, fmt.Sprint("innerWidth === ", width))
		return resized
	})
}

// inspect checks the page's width and accessibility, narrow and dark, then wide and light. It does so once for each name.
func (v *visit) inspect(name string) {
	v.t.Helper()
	if inspected[name] {
		return
	}
	inspected[name] = true
	v.loadAxe()
	v.photograph(name)
	check := func(width int64, scheme string, rules []string) {
		v.t.Helper()
		v.look(width, scheme)
		// A refresh can take an element away under axe. A real fault is there the second time too.
		if v.eval(js("faults", rules)) == "" {
			return
		}
		if faults := v.eval(js("faults", rules)); faults != "" {
			v.t.Errorf("%s, %d px and %s:\n%s", name, width, scheme, faults)
		}
	}
	check(narrow, "dark", narrowRules)
	check(wide, "light", nil)
}

func (v *visit) loadAxe() {
	v.t.Helper()
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	switch {
	case err != nil && os.Getenv("CI") != "":
		v.t.Fatal(err)
	case err != nil:
		v.t.Log("accessibility is not checked. For that, run: npm ci --prefix test/browser")
	case v.eval("typeof axe") == "undefined":
		v.eval(string(axe) + "\n;''")
	}
}

func (v *visit) photograph(name string) {
	v.t.Helper()
	folder := os.Getenv("TOOLRACK_SCREENSHOTS")
	if folder == "" {
		return
	}
	for _, width := range []int64{narrow, wide} {
		for _, scheme := range []string{"light", "dark"} {
			v.look(width, scheme)
			picture, err := chromedp.Run(v.ctx, chromedp.FullScreenshot(100))
			must(v.t, err)
			must(v.t, os.WriteFile(filepath.Join(folder, fmt.Sprint(name, "-", width, "-", scheme, ".png")), picture, 0o600))
		}
	}
}
