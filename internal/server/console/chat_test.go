package console

import (
	"strings"
	"testing"
)

func TestSuggestedQuestionsOnlyLookThingsUp(t *testing.T) {
	for description, want := range map[string]string{
		"Lists the message queues, deepest first.":   "List the message queues",
		"Says whom to page about a service.":         "Tell me whom to page about a service",
		"Get the weather at example.com\nIt is free": "Show me the weather at example.com",
		"Finds old backups and deletes them.":        "Find old backups",
		"Deletes a customer.":                        "",
		"Search":                                     "",
		"":                                           "",
	} {
		if got := questionFor(description); got != want {
			t.Errorf("%q: got %q, want %q", description, got, want)
		}
	}
}

func TestCodeAndTablesInAnswersStayText(t *testing.T) {
	for source, want := range map[string]string{
		"```sql\nSelect '<b>' -- <i>\n```": `<span class="keyword">Select</span> <span class="string">&#39;&lt;b&gt;&#39;</span> <span class="comment">-- &lt;i&gt;</span></pre>`,
		"```<b>\nif <i>":                   `<span>&lt;b&gt;</span><button type="button" class="quiet" data-copy>Copy</button><pre tabindex="0">if &lt;i&gt;</pre>`,
		"|a|\n|-|\n|129/40 </td>|":         `<td><div><span class="whole">129/40</span> <span class="whole">&lt;/td&gt;</span></div></td>`,
	} {
		if got, err := markdown(source); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%q: got %q, %v", source, got, err)
		}
	}
}
