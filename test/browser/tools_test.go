package browser

import (
	"fmt"
	"strings"
	"testing"
)

// at opens the page of a tool of orders.ts before that exists, and waits for it to appear.
func at(t *testing.T, name string) *visit {
	v := signedIn(t)
	v.open("/console/tools/" + name)
	v.see("h1", "No such tool")
	v.inspect("no-tool")
	v.write("tools/orders.ts", read(t, "testdata/tools/orders.ts"))
	v.see("#arguments", "Form")
	return v
}

func TestTheFormAndItsJSONAreOneInput(t *testing.T) {
	v := at(t, "place_order")
	v.fill("arg.address.city", "Beverly Hills")
	v.fill("arg.address.zip", "90210")
	v.choose("arg.priority", "2")
	for i, article := range []string{"nails", "screws"} {
		v.click("[name=add]")
		v.fill(fmt.Sprintf("arg.lines[%d].article", i), article)
	}
	v.click(`[name=remove][value="lines[0]"]`)
	v.holds("arg.lines[0].article", "screws")
	v.fill("arg.lines[0].count", "0\r")
	v.see(`[data-path="lines[0].count"] .fault`, "1")
	v.until(`document.activeElement.ariaInvalid === 'true'`)
	v.inspect("form")

	v.reload()
	v.holds("arg.lines[0].count", "0")
	v.click("#as-json")
	v.until(`document.forms.try.elements.json?.value.includes('"zip": "90210"')`)
	typed := strings.Replace(strings.Join(strings.Fields(v.eval(`document.forms.try.elements.json.value`)), " "), `"count": 0`, `"count": 7`, 1)
	v.fill("json", typed+",")
	v.click("#as-form")
	v.see(".complaint", "not JSON yet")
	v.fill("json", typed)
	v.click("#as-form")
	v.holds("arg.lines[0].count", "7")
	v.fill("arg.address.city", "Hollywood\r")
	v.see("#outcome td", "screws")
	const want = `{"address":{"city":"Hollywood","zip":"90210"},"lines":[{"article":"screws","count":7}],"priority":2,"gift":false}`
	if got := v.eval(`JSON.stringify(JSON.parse(document.querySelector('#outcome .raw pre').textContent))`); got != want {
		t.Errorf("the tool was given %s", got)
	}

	id := v.eval(`document.querySelector('#outcome a').href.split('/').pop()`)
	v.open("/console/tools/place_order?from=" + id)
	v.holds("arg.lines[0].article", "screws")
	v.see("#outcome", "Run the tool")
}

func TestACallShowsItsProgressAndCanBeStopped(t *testing.T) {
	v := at(t, "count_stock")
	v.fill("arg.wait", "")
	v.click("#try .primary")
	v.see("#outcome", "The first 200 of 250 rows")
	v.see("#outcome a[download]", "Download")
	v.inspect("rows")

	v.fill("arg.wait", "yes\r")
	v.see("#progress", "Counting shelves 1 of 4")
	v.lacks("#outcome .good")
	v.inspect("running")
	v.click("#stop-call")
	v.see("#outcome", "may have taken effect")
	v.lacks("#outcome .bad")
	v.answers("GET /v1/calls?tool=count_stock", "", `"unavailable"`)

	v.write("tools/orders.ts", "export {};")
	v.see("h1", "No such tool")
	v.write("tools/orders.ts", read(t, "testdata/tools/orders.ts"))
	v.see("#try", "Run")
	v.holds("arg.wait", "yes")
}

func TestAToolsPageFollowsItsToolset(t *testing.T) {
	v := signedIn(t)
	v.api("PUT /v1/functions/ping", `{"description":"Answers.","code":"function execute() { return 'pong' }"}`)
	v.open("/console/tools/ping")
	v.see("#try", "Run")
	v.api("POST /v1/toolsets/ping/disable", "")
	v.see("h1", "No such tool")
	v.until(`!document.forms.try.checkVisibility()`)
	v.api("POST /v1/toolsets/ping/enable", "")
	v.click("#run")
	v.see("#outcome", "pong")
}
