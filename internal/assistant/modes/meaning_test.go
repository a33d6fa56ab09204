package modes_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// An embedder is a model that knows one thing: that a reimbursement pays a customer back.
type embedder struct {
	settings string

	mu   sync.Mutex
	sent []string
	// status, if set, is the answer to every request. stall keeps batches of tools waiting, and padding lengthens the vectors.
	status, padding int
	stall           chan struct{}
}

func newEmbedder(t *testing.T) *embedder {
	e := &embedder{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Input []string }
		storetest.Must(t, json.NewDecoder(r.Body).Decode(&asked))
		e.mu.Lock()
		e.sent = append(e.sent, asked.Input...)
		status, padding, stall := e.status, e.padding, e.stall
		e.mu.Unlock()
		if stall != nil && len(asked.Input) > 1 {
			select {
			case <-stall:
			case <-r.Context().Done():
			}
		}
		var data []any
		for i, text := range asked.Input {
			if strings.Contains(text, "poison") {
				status = http.StatusBadRequest
			}
			money := strings.Count(text, "reimburse") + strings.Count(text, "Pays a customer back")
			data = append(data, map[string]any{"index": i, "embedding": append([]int{1, 5 * money}, make([]int, padding)...)})
		}
		w.WriteHeader(max(status, http.StatusOK))
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data}) // The client may have gone.
	}))
	t.Cleanup(server.Close)
	// The name keeps apart the cached vectors of tests that get the same port.
	e.settings = fmt.Sprintf("[assistant.embedding]\nmodel = %q\nbase_url = %q", t.TempDir(), server.URL)
	return e
}

func (e *embedder) set(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
}

// received gives the texts that were sent since it was last called.
func (e *embedder) received() (texts string) {
	e.set(func() { texts, e.sent = strings.Join(e.sent, "|"), nil })
	return texts
}

func (c client) search(query string) string {
	c.t.Helper()
	return c.call("search_tools", fmt.Sprintf(`{"query":%q,"limit":1}`, query))
}

// finds waits until a tool is the first hit, since the tools are embedded in the background.
func (c client) finds(query, name string) {
	c.t.Helper()
	storetest.Eventually(c.t, query+" finds "+name, func() bool { return strings.HasPrefix(c.search(query), `[{"name":"`+name+`"`) })
}

func TestToolsAreFoundByMeaningAndEmbeddedOnce(t *testing.T) {
	model := newEmbedder(t)
	f := setUp(t, model.settings)
	c := f.connect("http", newRevision, "search", "")
	has(t, model.received(), "!Pays")
	c.finds("reimburse", "refund_order")
	has(t, model.received(), "Pays a customer back", "Sums two numbers")
	has(t, c.search("who-am-i"), `[{"name":"who-am-i"`)
	has(t, c.search("draws sales"), `[{"name":"chart"`)

	f.send("PUT /v1/agents/narrow", `{"tools":["add"],"mode":"search"}`)
	f.connect("http", newRevision, "narrow", "").finds("reimburse", "add")
	setUp(t, model.settings).connect("stdio", newRevision, "search", "").finds("reimburse", "refund_order")
	has(t, model.received(), "!Pays", "!Sums")

	f.rack.Remove("refund_order")
	f.rack.Remove("chart")
	storetest.Must(t, f.rack.Add(named("chart", "Pays a customer back, now.")))
	c.finds("reimburse", "chart")
	has(t, model.received(), "back, now", "!Sums")

	// Another model is served under the same name.
	model.set(func() { model.padding = 3 })
	c.finds("reimburse", "chart")
	has(t, model.received(), "Sums")
}

func TestWordsStillFindToolsWhenTheModelFails(t *testing.T) {
	model := newEmbedder(t)
	c := setUp(t, model.settings).connect("http", newRevision, "search", "")
	model.set(func() { model.status = http.StatusInternalServerError })
	has(t, c.search("sums"), `"name":"add"`)
	has(t, c.search("reimburse"), "No tool has")

	model.set(func() { model.status = 0 })
	c.finds("reimburse", "refund_order")

	model.set(func() { model.status = http.StatusTooManyRequests })
	has(t, c.search("sums"), `"name":"add"`)
	has(t, c.search("draws"), `"name":"chart"`)
	has(t, model.received(), "sums", "!draws")
}

func TestASearchDoesNotWaitForSlowEmbedding(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	model := newEmbedder(t)
	model.set(func() { model.stall = make(chan struct{}) })
	c := setUp(t, model.settings).connect("http", newRevision, "search", "")
	has(t, c.search("sums"), `"name":"add"`)
	close(model.stall)
	c.finds("reimburse", "refund_order")
}

func TestAToolThatTheModelRejectsIsFoundByItsWords(t *testing.T) {
	f := setUp(t, newEmbedder(t).settings)
	tools := []tool.Tool{named("zoo", "Keeps poison from the zebra.")}
	for i := range 10 {
		tools = append(tools, named(fmt.Sprint("a", i), "Keeps the books."))
	}
	storetest.Must(t, f.rack.Add(tools...))
	c := f.connect("http", newRevision, "search", "")
	c.finds("reimburse", "refund_order")
	has(t, c.search("keeps zebras"), `"name":"zoo"`)
}
