package knowledge_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/internal/store/storetest"
)

func TestARejectedPassageSparesTheRest(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusInternalServerError} {
		var requests atomic.Int64
		var broken atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			var asked struct{ Input []string }
			storetest.Must(t, json.NewDecoder(r.Body).Decode(&asked))
			var data []any
			for i, text := range asked.Input {
				if strings.Contains(text, "poison") || broken.Load() && text != "feline" {
					w.WriteHeader(status)
					return
				}
				data = append(data, map[string]any{"index": i, "embedding": []int{1, 5 * (strings.Count(text, "kitten") + strings.Count(text, "feline"))}})
			}
			storetest.Must(t, json.NewEncoder(w).Encode(map[string]any{"data": data}))
		}))
		defer server.Close()
		l, documents := open(t, storetest.SQLite(t), false), files{"a.md": "poison", "b.md": "A kitten.", "z.md": "Another kitten."}
		for i := range 40 {
			documents[fmt.Sprintf("m%d.md", i)] = "Filler."
		}
		l.Configure(knowledge.Settings{Model: knowledge.Model{Name: "m", BaseURL: server.URL}})
		l.add(t.Context(), documents)
		search := func() (found knowledge.Found) {
			storetest.Eventually(t, "the embedding ends", func() bool {
				var err error
				found, err = l.Search(t.Context(), "feline", 2)
				storetest.Must(t, err)
				return !strings.Contains(found.Notice, "still being")
			})
			return found
		}

		// A model that takes nothing is not held against the passages.
		broken.Store(true)
		if notice := search().Notice; !strings.Contains(notice, fmt.Sprint("answered ", status)) {
			t.Errorf("while the model is broken: %q", notice)
		}
		broken.Store(false)
		found := search()
		if len(found.Hits) != 2 || !strings.Contains(found.Hits[0].Text, "kitten") || !strings.Contains(found.Hits[1].Text, "kitten") {
			t.Errorf("found %+v", found)
		}
		equal(t, "notice", found.Notice, "some passages can be found only by their words: the embedding model rejects them")
		before := requests.Load()
		search()
		equal(t, "requests of the next search", fmt.Sprint(requests.Load()-before), "1")
	}
}
