package inprocess

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// word spells the nth most common word of a made-up language.
func word(n uint64) string {
	return "w" + strings.Map(func(digit rune) rune { return rune("bcdfghjkmp"[digit-'0']) }, fmt.Sprint(n))
}

// documents are a project's files, each of three sections of 80 words, and the source of those words.
// Their words follow Zipf's law, less the 30 most common, which in English are those that a search drops.
func documents(count int) (map[string]string, *rand.Zipf) {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.01, 30, 30_000)
	files := map[string]string{"toolrack.toml": "[assistant]\ndocs = [\"docs\"]"}
	for i := range count {
		var text strings.Builder
		for range 3 {
			fmt.Fprintf(&text, "\n\n## %s %s\n", word(zipf.Uint64()), word(zipf.Uint64()))
			for range 80 {
				text.WriteString(word(zipf.Uint64()) + " ")
			}
		}
		files[fmt.Sprintf("docs/%d/%d.md", i/100, i)] = text.String()
	}
	return files, zipf
}

// BenchmarkSearchDocuments calls search_docs on 10,000 documents.
func BenchmarkSearchDocuments(b *testing.B) {
	files, zipf := documents(10_000)
	rack := open(b, toolrack.Options{Dir: testenv.Project(b, files)})
	search := func(b *testing.B, ranks ...uint64) {
		question := "what is the"
		for _, rank := range ranks {
			question += " " + word(rank)
		}
		result, err := rack.Call(b.Context(), "search_docs", json.RawMessage(`{"query":"`+question+`"}`))
		if err != nil || !strings.Contains(result.Text(), `"heading"`) {
			b.Fatal(result.Text(), err)
		}
	}
	search(b, 0) // This one indexes the files.
	for _, kind := range []struct {
		name  string
		ranks func() []uint64
	}{
		{"five words as they occur", func() []uint64 {
			return []uint64{zipf.Uint64(), zipf.Uint64(), zipf.Uint64(), zipf.Uint64(), zipf.Uint64()}
		}},
		{"one rare word", func() []uint64 { return []uint64{5000} }},
		{"the commonest word", func() []uint64 { return []uint64{0} }},
		{"the three commonest words", func() []uint64 { return []uint64{0, 1, 2} }},
	} {
		b.Run(kind.name, func(b *testing.B) {
			for b.Loop() {
				search(b, kind.ranks()...)
			}
		})
	}
}
