package browser

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
)

func TestApprovalsInbox(t *testing.T) {
	v := signedIn(t)
	v.api("PUT /v1/functions/refund", `{"description":"Pays an order's money back.","inputSchema":{"type":"object"},"code":"function execute() { return 'refunded'; }"}`)
	caller, manager := v.as("first", "caller"), v.as("manager", "manager")
	ask := func(who *visit, input string) string {
		var problem struct{ URL string }
		must(t, json.Unmarshal([]byte(who.api("POST /v1/tools/refund", input)), &problem))
		return path.Base(problem.URL)
	}

	v.open("/console/settings/rules")
	v.fill("tool", "ref*")
	v.fill("rate", "often\r")
	v.see("#rule .complaint", "30/min")
	v.fill("rate", "50/day\r")
	v.see("#rules", "Covers refund")
	v.fill("tool", "ref*\r")
	v.see("#rule .complaint", "already a rule")
	private := httptest.NewServer(http.NotFoundHandler())
	defer private.Close()
	v.fill("url", strings.Replace(private.URL, "127.0.0.1", "localhost", 1)+"\r")
	v.click("#test-webhook")
	v.see("#tested", "private")
	v.inspect("rules")
	v.click("#announced [name=delete]")
	v.lacks("#test-webhook")

	v.open("/console/approvals")
	v.see("#inbox", "Nothing is waiting")
	input := `{"order":7,"note":"<b>torn</b> ` + strings.Repeat("and again ", 40) + `the end","lines":[{"sku":"AX-2240","count":2}]}`
	first, second, own := ask(caller, input), ask(caller, `{"order":8}`), ask(v, `{"order":9}`)
	v.see("#inbox", "Waiting for another manager")
	v.see("#sections .count", "2")
	v.inspect("inbox")

	v.click("#request-" + first)
	v.see("#input", "<b>torn</b>")
	v.see("#input", "the end")
	v.inspect("request")
	v.click("#approve")
	v.see("#call-verdict", "It runs when first makes the same call again")
	caller.api("POST /v1/tools/refund", input)
	v.see("#call-verdict", "the call has been made")

	v.open("/console/approvals/" + second)
	v.fill("reason", "Not yet\r")
	v.see("#call-verdict", "Nothing has run")
	manager.api("POST /v1/approvals/"+second+"/deny", `{"reason":"It was refunded last week"}`)
	v.see("#call-verdict", "manager denied this")
	v.lacks("#approve")
	v.lacks("#sections .count")
	v.inspect("request-denied")

	v.open("/console/approvals/" + own)
	v.see("#call-verdict", "a manager other than you")
	v.lacks("#approve")
	v.click("#deny")
	v.see("#call-verdict", "withdrew")
}
