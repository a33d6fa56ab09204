package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// pushGreeter submits a version of the toolset greet, whose tool stands among lines that never change.
func (v *visit) pushGreeter(greeting, settings string) {
	v.t.Helper()
	source := "// Greets people.\n" + strings.Repeat("//\n", 12) + "function execute({ name }) {\n  return `" + greeting + ", ${name}!`;\n}\n"
	v.push("greet", map[string]any{
		"files":   map[string]string{"tools/greet.js": source, "toolrack.toml": settings},
		"message": "Say " + greeting + "\n\nIt is <b>friendlier</b>.", "commit": "4f2a9c1e8b7d6a5f4e3d2c1b0a9f8e7d6c5b4a39",
	})
}

func (v *visit) greets(name, want string) {
	v.t.Helper()
	if got := v.api("POST /v1/tools/greet", fmt.Sprintf(`{"name":%q}`, name)); !strings.Contains(got, want) {
		v.t.Fatalf("got %s, want %s", got, want)
	}
}

func TestReviewingVersions(t *testing.T) {
	v := signedIn(t)
	developer := v.as("dev", "developer")
	v.pushGreeter("Hello", "")
	v.open("/console/review")
	developer.pushGreeter("Howdy", "")
	developer.pushGreeter("Welcome", "[secrets]\nGREETING_KEY = ['api.example.com']\n")
	v.see(`#sections a[href="/console/review"] .count`, "2")
	v.see("#pending", "Say Welcome")
	v.inspect("review")

	v.click(`#pending a[href$="/2"]`)
	v.click("#rejecting summary")
	v.fill("reason", "Too informal\r")
	v.until(`document.forms.rejection.reason.value === 'Too informal\n'`)
	v.inspect("rejecting")
	v.click("#reject")
	v.see(".history", "Too informal")

	v.click(`.history a[href$="/greet/3"]`)
	v.see("#message", "It is <b>friendlier</b>.")
	v.see("#standing", "4f2a9c1e8b7d")
	v.see("#standing .warn", "GREETING_KEY is not stored")
	v.see(".findings", "api.example.com")
	v.see(".patch .added", "15")
	v.see(".patch .added .string", "Welcome")
	v.until(`document.getElementById('approve').getBoundingClientRect().bottom < innerHeight && scrollY === 0`)
	v.click(".patch summary.gap")
	v.see(".patch .comment", "Greets people.")

	v.click("#record")
	v.see("#recording", "0 kept")
	v.greets("first", "Hello, first!")
	v.greets("dev", "Hello, dev!")
	v.click("#record")
	v.see("#stopping", "deletes the 2 calls")
	v.see("#recording", "2 kept")
	v.click("#replay")
	v.see("#replayed", "2 calls that differ in the same way")
	v.see("#replayed .added", "Welcome, first!")
	v.inspect("version")
	v.click("#stopping button")
	v.see("#recording", "Keeps real calls")

	// Another version goes live while the page is open.
	v.pushGreeter("Hi", "")
	v.see("#decision", "Approving this one undoes it")
	v.until(`document.forms.approving.dataset.confirm`)
	v.click("#approve")
	v.see("main", "Version 3 is live")
	v.greets("first", "Welcome, first!")
	v.click(`.history form[action*="/1/rollback"] button`)
	v.see(".history .rollback", "operator rolled back from version 3 to version 1")
	v.greets("first", "Hello, first!")
	v.inspect("history")

	v.open("/console/review/greet/1")
	v.see("#standing", "This version is live")
	v.api("POST /v1/toolsets/greet/disable", "")
	v.see("#standing", "greet is disabled")
	v.lacks("#standing .good")
	v.api("DELETE /v1/toolsets/greet", "")
	v.see("#standing", "no toolset named")
}

func TestWritingVersions(t *testing.T) {
	v := signedIn(t)
	v.pushGreeter("Hello", "[allow]\r\nnet = ['api.example.com']\r\n")
	v.open("/console/new/tool")
	v.fill("name", "greet")
	v.inspect("new")
	v.click("#new .primary")
	v.see("[role=alert]", "The name greet is taken")
	v.greets("first", "Hello, first!")

	v.open("/console/review/greet")
	v.click("#next")
	v.see("#replaced", "Publishing replaces version 1, which has greet")
	v.inspect("new-version")
	v.click("#new .primary")
	v.see("#standing", "no new one was made")
	v.click("#next")
	v.fill("file.tools%2Fgreet.js", "function execute() { return 'Edited' }")
	v.fill("message", "Shorter")
	v.pushGreeter("Hi", "")
	v.click("#new .primary")
	v.see("[role=alert]", "now version 2 is")
	v.reload()
	v.see("#replaced", "You did not start from that version")
	v.click("#new .primary")
	v.see("#message", "Shorter")
	v.see("#sources", "api.example.com")
	v.greets("first", "Edited")

	v.open("/console/new/function")
	v.inspect("new-function")
	v.fill("name", "to_fahrenheit")
	v.fill("code", "function execute(")
	v.fill("description", "Converts a temperature.\r")
	v.see("[role=alert]", "to_fahrenheit")
	v.fill("code", "function execute(input) { return input.celsius * 1.8 + 32 }")
	v.click("#new .primary")
	v.see(".note", "This version is live")
	v.click("#next")
	v.click("#new .primary")
	v.see("#standing", "no new one was made")

	file := filepath.Join(t.TempDir(), "ping.js")
	must(t, os.WriteFile(file, []byte("function execute() { return 'pong' }"), 0o600))
	v.open("/console/new/upload?name=greet")
	v.inspect("new-upload")
	v.do(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{file}))
	v.click("#new .primary")
	v.see(".source", "pong")
	v.see("#sources", "api.example.com")
}
