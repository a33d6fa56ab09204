package inprocess

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// BenchmarkFirstToken times POST /v1/chat until its first word, with a model that answers at once.
// The figures include both trips over loopback, so they are the most that toolrack adds.
func BenchmarkFirstToken(b *testing.B) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body) //nolint:errcheck // The turn would fail.
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n", `{"type":"content_block_delta","delta":{"text":"Hello"}}`)
		fmt.Fprintf(w, "data: %s\n\n", `{"type":"message_stop"}`)
	}))
	defer model.Close()
	settings := fmt.Sprintf("[assistant]\nmodel = 'anthropic/claude-haiku-4-5'\nbase_url = %q\nkey = '${BENCH_KEY}'", model.URL)
	for _, size := range []struct{ tools, earlier int }{{20, 0}, {20, 100}, {128, 100}} {
		b.Run(fmt.Sprintf("tools=%d/messages=%d", size.tools, size.earlier), func(b *testing.B) {
			dir := testenv.Project(b, map[string]string{"toolrack.toml": settings, ".env": "BENCH_KEY=none"})
			server := httptest.NewServer(open(b, toolrack.Options{Dir: dir, Tools: quotes(size.tools)}).Handler())
			defer server.Close()
			// To name a message again replaces it, so the conversation keeps its length.
			ask := func(message string) (first time.Duration) {
				body := fmt.Sprintf(`{"id":"c","messages":[{"id":%q,"role":"user","content":%q}]}`, message, strings.Repeat("word ", 200))
				request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, server.URL+"/v1/chat", strings.NewReader(body))
				request.Header.Set("Authorization", "Bearer "+token)
				started := time.Now()
				response, err := server.Client().Do(request)
				if err != nil {
					b.Fatal(err)
				}
				defer response.Body.Close()
				for lines := bufio.NewScanner(response.Body); lines.Scan(); {
					if strings.Contains(lines.Text(), `"delta":"Hello"`) {
						first = time.Since(started)
					}
				}
				if first == 0 {
					b.Fatalf("no word came, with the status %s", response.Status)
				}
				return first
			}
			for i := range size.earlier/2 + 1 {
				ask(fmt.Sprint(i))
			}
			var times []time.Duration
			for b.Loop() {
				times = append(times, ask(fmt.Sprint(size.earlier/2)))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
		})
	}
}
