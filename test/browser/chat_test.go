package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
)

func calls(name string) llmtest.Answer {
	return llmtest.Answer{Calls: []llmtest.Call{{Name: name, Arguments: orders}}}
}

func (v *visit) restartedOnce() {
	v.t.Helper()
	if results := v.model.Last().Results; strings.Count(strings.Join(results, "\n"), "Restarted OrderService.") != 1 {
		v.t.Errorf("the tool should have run once, and the model was given %q", results)
	}
}

func TestChat(t *testing.T) {
	v := signedIn(t)
	v.inspect("chat-empty")
	v.click("#wrench")
	v.see(`#toolbox a[href$="/service_health"]`, "Custom")
	v.see(`#toolbox a:not(:has(.accent))`, "Built in")
	v.inspect("wrench")
	v.click("#toolbox button")
	v.click(".questions button")
	v.until(`composer.text.value === 'List the instances of a service'`)

	hold := make(chan struct{})
	v.model.Script(
		llmtest.Answer{Calls: []llmtest.Call{{Name: "service_health", Arguments: orders}, {Name: "list_instances", Arguments: orders}}},
		llmtest.Answer{Text: "OrderService is **degraded**: one of its two instances keeps crashing.", Hold: hold},
	)
	v.ask("Is OrderService healthy?")
	v.see(".prose", "OrderService")
	v.see(".call figure table", "orders-b21d")
	v.until(`document.querySelector('.call img').naturalWidth === 240`)
	v.lacks(".prose strong")
	close(hold)
	v.see(".prose strong", "degraded")
	v.see("#conversations", "Is OrderService healthy?")
	v.click(".call summary")
	v.see(".call dd", "degraded")
	v.until(`/\d m?s$/.test(document.querySelector('.call summary').innerText)`)
	v.inspect("chat")

	restart := llmtest.Answer{Text: "I can restart it.", Calls: []llmtest.Call{{Name: "restart_service", Arguments: orders}}}
	v.model.Script(restart, llmtest.Answer{Text: "I have left it alone."}, restart, llmtest.Answer{Text: "It is back."})
	v.ask("Restart it.")
	v.see("#status", "Waiting for your approval")
	v.idle()
	v.inspect("approval")
	v.look(narrow, "light")
	v.click("#menu")
	v.see("#sections a", "Settings")
	v.press("[name=approve]", 1)
	v.lacks(":popover-open")
	v.look(wide, "light")
	v.click("[name=deny]")
	v.see(".prose", "left it alone")
	v.ask("Do it after all.")
	v.see("#status", "Waiting for your approval")
	v.reload()
	v.click("[name=approve]")
	v.see(".prose", "It is back.")
	v.restartedOnce()

	v.model.Script(
		llmtest.Answer{Text: "Well, this takes long.", Hold: make(chan struct{})},
		llmtest.Answer{Text: "Again, this takes long.", Hold: make(chan struct{})},
		llmtest.Answer{Text: "![chart](" + v.url + "/healthz) <img src=x> [run](javascript:void(0)) The end."},
	)
	v.ask("Tell me more.")
	v.see(".prose", "Well,")
	v.click("#stop")
	v.see(".note", "Stopped.")

	// To leave the page stops the turn, and the conversation goes on.
	v.ask("Once more.")
	v.see(".prose", "Again,")
	v.reload()
	v.see("#send", "Send")
	v.ask("Show me.")
	v.see(".prose", "Image: chart <img src=x> run The end.")
	v.lacks(`.prose img, a[href^="javascript"], [aria-busy]`)

	v.click("#delete")
	v.see("#conversations", "kept here")
}

func TestChatRetryEditAndList(t *testing.T) {
	v := signedIn(t)
	const answer = "| Queue | In/out | Note |\n|---|--:|---|\n| orders-eu-west-1 | 129/40 | " +
		"It has been growing since the deployment of 2027-01-03, and is not expected to drain by itself. |\n\n" +
		"```sql\nSELECT name FROM queues WHERE depth > 100 -- the deep ones\n```"
	v.model.Script(llmtest.Answer{Text: "Hello."}, calls("service_health"), llmtest.Answer{Status: 401}, llmtest.Answer{Text: answer}, llmtest.Answer{Text: "Noted."})
	v.ask("Hi")
	v.see("#retry", "")
	v.click("#edit-0 summary")
	v.typeIn("#editor-0 textarea", ", how is it?")
	v.reload()
	v.see("#editor-0", "This replaces")
	v.click("#editor-0 .primary")
	v.see(".note", "did not accept this server's key")
	v.see("h1", "Hi, how is it?")
	v.lacks(".prose, .edit[open]")
	v.inspect("chat-failure")
	v.click("#retry")
	v.see(".code .keyword", "SELECT")
	v.idle()
	v.until(`document.querySelectorAll('.call').length === 1 && !document.querySelector('#transcript .note')`)
	v.eval(`navigator.clipboard.writeText = async (text) => { window.copied = text }; ''`)
	v.click(".code button")
	v.until(`copied === 'SELECT name FROM queues WHERE depth > 100 -- the deep ones'`)
	v.click(".ending [data-copy]")
	v.until(fmt.Sprintf(`copied === %q`, answer))

	v.look(narrow, "light")
	v.until(`[...document.querySelectorAll('.prose .whole')].every(e => e.getClientRects().length === 1)`)
	v.until(`(e => e.scrollWidth > e.clientWidth)(document.querySelector('.prose .scroll')) && scroller.scrollWidth === scroller.clientWidth`)
	v.inspect("chat-answer")

	v.click("#edit-0 summary")
	v.see("#editor-0", "sent as a new message")
	v.inspect("chat-edit")
	v.click("#editor-0 .primary")
	v.see(".prose", "Noted.")
	v.until(`document.querySelectorAll('.asked').length === 2 && document.querySelector('.call')`)
	v.idle()

	v.click("#rename")
	v.fill("title", "Queues\r")
	v.see("#listed a", "Queues")
	v.model.Respond(func(llmtest.Request) llmtest.Answer { return llmtest.Answer{Text: "Yes."} })
	for n := range 50 {
		v.api("POST /v1/chat", fmt.Sprintf(`{"messages":[{"id":"m","role":"user","parts":[{"type":"text","text":"Question %d"}]}]}`, n))
	}
	v.open("/console/chat")
	v.until(`!listed.innerText.includes('Queues')`)
	v.click("#older")
	v.see("#listed a", "Queues")
	v.fill("q", "DRAIN")
	v.until(`listed.querySelectorAll('a').length === 1`)
	v.click("#listed a")
	v.see("h1", "Queues")
}

func TestChatLosesNothingAndSaysWhatIsTrue(t *testing.T) {
	v := signedIn(t)
	v.typeIn("#composer textarea", "Restart it.")
	v.open("/console/tools")
	v.travel(-1)
	v.until(`window.composer?.text.value === 'Restart it.'`)

	// The message is held on its way, while more is typed.
	hold := make(chan struct{})
	restart := calls("restart_service")
	restart.Text, restart.Hold = "Right away.", hold
	v.model.Script(restart, llmtest.Answer{Text: "It is back."})
	v.eval(`{ const real = fetch, gate = Promise.withResolvers(); window.release = gate.resolve; fetch = (...a) => gate.promise.then(() => real(...a)) }; ''`)
	v.click("#send")
	v.typeIn("#composer textarea", " And then")
	v.eval(`release(); ''`)
	v.see(".prose", "Right")
	v.press("#stop", 2)
	close(hold)
	v.see("#status", "Waiting for your approval")
	v.reload()
	v.until(`composer.text.value === 'And then'`)

	v.eval(`fetch(location.href, { method: 'POST', body: new URLSearchParams({ approve: document.querySelector('.waiting').id }) }).then(r => r.text())`)
	v.see(".prose", "It is back.")
	v.until(`!/until you approve|Waiting/.test(document.body.innerText)`)

	reached := make(chan struct{}, 2)
	slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		reached <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(func() { slow.CloseClientConnections(); slow.Close() })
	v.addSettings(fmt.Sprintf("net = [%q]\n", slow.Listener.Addr()))
	v.write("tools/deploy.js", fmt.Sprintf("export const deploy = { description: 'Deploys.', inputSchema: {}, execute: () => fetch(%q) }", slow.URL))
	v.awaitTool("deploy")
	for _, cutOff := range []string{"#stop", `#sections a[href="/console/tools"]`} {
		v.model.Script(calls("deploy"))
		v.ask("Deploy.")
		v.see(".call .badge", "Running")
		v.await("the tool has sent its request", func() bool { return len(reached) > 0 })
		<-reached
		here := v.eval("location.pathname")
		v.eval(`confirm = (text) => { window.asked = text; return false }; ''`)
		v.click(cutOff)
		v.until(`asked.includes('deploy is still running') && document.querySelector('[data-acting]')`)
		v.eval(`confirm = () => true; ''`)
		v.click(cutOff)
		v.lacks("[data-acting]")
		v.open(here)
		v.idle()
		v.lacks(".badge.bad")
	}
	v.until(`document.body.innerText.split('may have taken effect').length === 3`)
	v.inspect("chat-stopped")
}

func TestChatLeadsToAManagerAndOutlivesADeletion(t *testing.T) {
	v := signedIn(t)
	v.addSettings("[tools.service_health]\napproval = \"manager\"\n")
	v.answers("POST /v1/tools/service_health", orders, "manager")
	v.model.Script(calls("service_health"), llmtest.Answer{Text: "A manager must agree."}, llmtest.Answer{Text: "I will."})
	v.ask("Check it.")
	v.see(".call .badge", "Not run")
	v.see(`.call a[href*="/console/approvals/"]`, "See the request")
	v.click("#unblocked")
	v.see(".prose", "I will.")
	v.see(".asked", "Please try again")
	v.idle()

	v.eval(`fetch(location.pathname + '/delete', { method: 'POST' }).then(() => { dispatchEvent(new Event('focus')); return '' })`)
	v.see("#transcript", "has been deleted")
	v.model.Script(llmtest.Answer{Text: "Anew."})
	v.ask("Hello")
	v.see(".prose", "Anew.")
}

func TestChatHelpsToSetAModel(t *testing.T) {
	v := signedIn(t)
	shows := func(settings, text string) {
		t.Helper()
		v.write("toolrack.toml", settings)
		v.see("#no-model", text)
	}
	const table = "[assistant]\ndocs = [\"docs\"]\n"
	working := read(t, v.dir+"/toolrack.toml")
	v.write("toolrack.toml", "")
	v.answers("GET /v1/assistant", "", "no model")
	v.open("/")
	v.see("#no-model", "at the end of")
	shows(v.eval(`document.getElementById('model-setting').textContent`), "needs a key")
	shows(table, "right under it")
	v.inspect("no-model")
	shows(table+v.eval(`document.getElementById('model-setting').textContent`), "needs a key")
	shows(table+table, "toolrack.toml:3")
	v.inspect("broken-settings")
	v.write("toolrack.toml", working)
	v.until(`!composer.text.disabled`)
}
