package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/cdproto/emulation"
)

func TestCalls(t *testing.T) {
	orders := httptest.NewServer(http.NotFoundHandler())
	defer orders.Close()
	v := signedIn(t)
	v.write("toolrack.toml", fmt.Sprintf("[allow]\nenv = ['REGION']\nnet = [%q]", orders.Listener.Addr()))
	v.write("tools/find_order.js", `import { defineTool } from 'toolrack';
export default defineTool({ description: 'Finds an order.', input: { type: 'object', properties: { id: { type: 'string' } } }, async execute({ id }) {
  if (!id) return [{ order: 'A-7', total: 129.4 }];
  console.log('looking up <b>' + id);
  await import('node:fs').then((fs) => fs.readFileSync('tools/ops.ts')).catch(() => console.warn('there is no cache'));
  await fetch('`+orders.URL+`/v2/customers/orders/' + id);
  throw new Error('There is no order ' + id + ', or it has been moved to the archive.');
} });`)
	v.awaitTool("find_order")
	for range 26 {
		v.api("POST /v1/tools/find_order", "{}")
	}
	v.api("POST /v1/tools/service_health", "{}")
	v.api("POST /v1/tools/find_order", `{"id":"B-12"}`)
	command(v, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Kolkata"})

	shows := func(calls, rows int, code string) {
		t.Helper()
		v.until(fmt.Sprintf(`document.querySelector('.chart.calls strong')?.innerText === '%d' && document.querySelectorAll('#log tbody tr').length === %d
			&& document.querySelector('[name=code]').value === %q`, calls, rows, code))
	}
	v.open("/console/calls")
	shows(28, 25, "")
	v.see(".chart.calls .chart-times", ":30")
	v.inspect("calls")
	v.click("#older-calls")
	shows(28, 3, "")

	v.choose("tool", "find_order")
	shows(27, 25, "")
	v.choose("code", "tool_error")
	shows(1, 1, "tool_error")
	v.travel(-1)
	shows(27, 25, "")
	v.travel(1)
	shows(1, 1, "tool_error")

	v.click("#log td a")
	v.see("#error", "There is no order B-12")
	v.see("#logs", "looking up <b>B-12")
	v.see("#stack", "tools/find_order.js:7")
	v.see("#requests", "/v2/customers/orders/B-12")
	v.see(".caught", "may not read")
	v.inspect("call-failed")
	v.click(".back")
	shows(1, 1, "tool_error")
	v.click("#log td a")
	v.see("#error", "B-12")
	v.travel(-1)
	shows(1, 1, "tool_error")

	v.choose("span", "month")
	v.see("#charts", "Each bar is a day that starts at 5:30")

	v.open("/console/calls?code=tool_error")
	v.click("#log td a")
	v.click("#again")
	v.until(`[...document.querySelectorAll('input, textarea')].some(e => e.value === 'B-12')`)
	v.open("/console/calls")
	shows(28, 25, "")
}
