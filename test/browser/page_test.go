package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// await waits for a condition. It looks ever more rarely, to leave a busy machine to what it waits for.
func (v *visit) await(what string, holds func() bool) {
	v.t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; !holds(); pause = min(pause*3/2, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			text, _ := evaluate[string](v, "location.href + '\\n' + document.body.innerText")
			v.t.Fatalf("this never held: %s\nThe page says:\n%s", what, text)
		}
		<-time.After(pause)
	}
}

func evaluate[T any](v *visit, script string) (T, error) {
	ctx, cancel := context.WithTimeout(v.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// js writes a call of a function in testdata/page.ts.
func js(function string, args ...any) string {
	list, _ := json.Marshal(append([]any{}, args...)) // They are all plain values.
	return fmt.Sprintf("probe.%s(...%s)", function, list)
}

func named(name string) string { return fmt.Sprintf("[name=%q]", name) }

// until waits for an expression to hold in a page that has settled, across any change of page.
func (v *visit) until(expression string) {
	v.t.Helper()
	v.await(expression, func() bool {
		holds, _ := evaluate[bool](v, "probe.settled() && Boolean("+expression+")")
		return holds
	})
}

func (v *visit) settle() {
	v.t.Helper()
	v.until("true")
}

func (v *visit) eval(script string) string {
	v.t.Helper()
	v.settle()
	text, err := evaluate[string](v, script)
	must(v.t, err)
	return text
}

// see waits until an element that is in sight has the text.
func (v *visit) see(selector, text string) {
	v.t.Helper()
	v.until(js("shown", selector) + fmt.Sprintf(".some(e => e.innerText.includes(%q))", text))
}

func (v *visit) lacks(selector string) {
	v.t.Helper()
	v.until(fmt.Sprintf(`!document.querySelector(%q)`, selector))
}

func (v *visit) holds(name, value string) {
	v.t.Helper()
	v.until(fmt.Sprintf(`!document.querySelector('[inert]') && document.querySelector(%q)?.value === %q`, named(name), value))
}

// told waits until the page has shown a notice, which may have faded since.
func (v *visit) told(notice string) {
	v.t.Helper()
	v.until(fmt.Sprintf("probe.notices.includes(%q)", notice))
}

// idle waits until no form is being sent and no turn of the chat runs.
func (v *visit) idle() {
	v.t.Helper()
	v.lacks("[aria-busy], [data-running]")
}

func (v *visit) do(step chromedp.Action[chromedp.Void]) {
	v.t.Helper()
	v.settle()
	ctx, cancel := context.WithTimeout(v.ctx, patience)
	defer cancel()
	must(v.t, chromedp.Do(ctx, step))
}

// open goes to a path of the server, or to a whole address.
func (v *visit) open(address string) {
	v.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.url + address
	}
	// chromedp's own action waits for a load, which never comes in a page that moves on by itself before it.
	v.until(js("leave"))
	if failure := command(v, page.Navigate, page.NavigateParams{URL: address}).ErrorText; failure != "" {
		v.t.Fatalf("%s: %s", address, failure)
	}
	v.settle()
}

func (v *visit) reload() {
	v.t.Helper()
	v.until(js("leave"))
	command(v, page.Reload, page.ReloadParams{})
	v.settle()
}

// travel goes back or forward in the history, and waits to be there.
func (v *visit) travel(steps int) {
	v.t.Helper()
	from := v.eval("location.href")
	// The page may be gone before it answers.
	_, _ = evaluate[string](v, fmt.Sprintf("history.go(%d); ''", steps))
	v.until(fmt.Sprintf("location.href !== %q", from))
}

func (v *visit) mouse(at []float64, count int64) {
	v.t.Helper()
	for _, params := range []input.DispatchMouseEventParams{{Type: "mousePressed"}, {Type: "mouseReleased"}} {
		params.X, params.Y, params.Button, params.ClickCount = at[0], at[1], "left", count
		command(v, input.DispatchMouseEvent, params)
	}
}

// arrived says whether the click or key that was last aimed has reached its element. If it led to another page, it has.
func (v *visit) arrived() (arrived bool) {
	v.t.Helper()
	v.await("the page answers", func() bool {
		var err error
		arrived, err = evaluate[bool](v, "probe.arrived()")
		return err == nil
	})
	return arrived
}

// click clicks an element exactly once, as soon as it can take a click.
func (v *visit) click(selector string) {
	v.t.Helper()
	v.await("a click reaches "+selector, func() bool {
		at, _ := evaluate[[]float64](v, "probe.settled() && "+js("aim", selector)+" || []")
		if len(at) == 0 {
			return false
		}
		v.mouse(at, 1)
		return v.arrived()
	})
}

// press clicks where an element is, whatever lies over it. The count is 2 for the second click of a double click.
func (v *visit) press(selector string, count int64) {
	v.t.Helper()
	var at []float64
	v.await(selector+" is in sight", func() bool {
		at, _ = evaluate[[]float64](v, "(r => [r.x + 8, r.y + r.height / 2])("+js("shown", selector)+"[0].getBoundingClientRect())")
		return len(at) > 0
	})
	v.mouse(at, count)
}

// fill types into a control, in place of what it has. A carriage return at the end is the Enter key.
func (v *visit) fill(name, keys string) {
	v.t.Helper()
	text, enter := strings.CutSuffix(keys, "\r")
	v.until(js("type", named(name), text, false))
	if !enter {
		return
	}
	v.await("Enter reaches "+name, func() bool {
		v.until(js("aimKey", named(name)))
		command(v, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r"})
		return v.arrived()
	})
}

// typeIn types at the end of what a control has.
func (v *visit) typeIn(selector, text string) {
	v.t.Helper()
	v.until(js("type", selector, text, true))
}

// choose picks an option of a list, by its value or its text.
func (v *visit) choose(name, option string) {
	v.t.Helper()
	v.until(js("choose", named(name), option))
}

// ask sends a message to the assistant.
func (v *visit) ask(text string) {
	v.t.Helper()
	v.idle()
	v.until(js("type", "#composer textarea", text, false))
	v.click("#send")
}

func (v *visit) signOut() {
	v.t.Helper()
	v.click(".who")
	v.click("#account button")
	v.see("h1", "Sign in")
}
