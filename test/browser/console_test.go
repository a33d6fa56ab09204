package browser

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const orders = `{"service":"OrderService"}`

func TestSigningInAndSettings(t *testing.T) {
	v := start(t)
	v.open("/console/tools")
	v.inspect("signin")
	v.fill("token", "wrong\r")
	v.see("[role=alert]", "unknown or has been revoked")

	v.open(v.link)
	v.see(".who", "operator")
	v.until(`!location.href.includes('trk_') && document.cookie === '' && !navigation.entries().some(e => e.url.includes('trk_'))`)

	v.open("/console/settings/agents")
	v.fill("name", "support")
	v.fill("tools", "service_*\r")
	v.see(".history", "service_*")
	v.inspect("agents")
	v.click(`a[href="/console/chat?agent=support"]`)
	v.see("#wrench", "1 tool")

	v.open("/console/settings/secrets")
	v.fill("name", "PAGER_KEY")
	v.fill("hosts", "pager.example.com")
	v.fill("value", "a-long-secret-value\r")
	v.see(".history", "PAGER_KEY")
	v.inspect("secrets")
	v.click("[name=delete]")
	v.see(".empty", "none yet")

	v.open("/console/settings/tokens")
	v.fill("user", "first\r")
	v.see("#tokens", "first")
	v.inspect("tokens")
	token := v.eval(`document.getElementById('secret').value`)

	// Another's link asks before it swaps accounts.
	v.open("/console/signin#" + token)
	v.see("#already", "operator")
	v.click("#signin button")
	v.see(".who", "first")
	v.lacks(`a[href^="/console/settings"], a[href="/console/review"]`)
	v.open("/console/review")
	v.see("h1", "Not allowed")
	v.inspect("failure")

	v.signOut()
	v.open("/console/calls")
	v.fill("token", token+"\r")
	v.see("main", "Your calls")
}

func TestTryingATool(t *testing.T) {
	v := signedIn(t)
	v.open("/console/tools")
	v.write("tools/broken.ts", "export default {")
	v.see("#problems", "tools/broken.ts:1")
	v.inspect("tools")
	must(t, os.Remove(filepath.Join(v.dir, "tools/broken.ts")))
	v.lacks("#problems .note")
	v.fill("q", "degraded")
	v.lacks(`#found a[href$="/restart_service"]`)
	v.click(`#found a[href$="/service_health"]`)

	v.see(".source", "console.log('checking'")
	v.see(".facts", "REGION")
	v.fill("arg.service", "Nothing\r")
	v.see("#outcome", "there is no service named Nothing")
	v.fill("arg.service", "<b>Orders</b>")
	v.fill("arg.minutes", "soon\r")
	v.see("#outcome", "Wrong input")
	v.fill("arg.minutes", "15\r")
	v.see("#outcome dd", "15")
	v.see("#outcome", "checking <b>Orders</b>")
	v.inspect("tool")
	v.write("tools/ops.ts", "export {")
	v.see("#problems", "tools/ops.ts:1")
	v.write("tools/ops.ts", strings.Replace(read(t, "testdata/tools/ops.ts"), "minutes:", "added: service, minutes:", 1))
	v.see("#arguments", "added")
	v.until(`document.forms.try.elements['arg.minutes'].value === '15'`)
	v.click("#outcome a")
	v.see(".value dd", "degraded")
	v.inspect("call")

	v.open("/console/tools/restart_service")
	v.fill("arg.service", "MailService\r")
	v.click("[name=deny]")
	v.see("#outcome", "has not run")
	v.click("#try .primary")
	v.click("[name=approve]")
	v.see("#outcome", "Restarted MailService.")

	v.open("/console/calls")
	v.see(".chart.calls strong", "7")
	v.choose("tool", "service_health")
	v.see(".chart.calls strong", "3")
	v.see(".chart.errors strong", "2")
}
