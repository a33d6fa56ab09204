package knowledge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	defaultHits      = 8
	maxHits          = 50
	maxQuestionBytes = 4 << 10
	// rankBudget is about how many passages a search ranks, when the question has words rare enough to choose them.
	rankBudget = 1000
)

// A Hit is a passage that a search found.
type Hit struct {
	File    string `json:"file"`
	Title   string `json:"title"`
	Heading string `json:"heading"`
	Line    int    `json:"line"`
	Text    string `json:"text"`
}

// Found is the answer to a search.
type Found struct {
	// Hits has the best first.
	Hits []Hit `json:"hits" nullable:"false"`
	// Mode is "hybrid" when the embedding model took part, and otherwise "text".
	Mode string `json:"mode" enum:"text,hybrid"`
	// Notice says why the embedding model did not do all of its part.
	Notice string `json:"notice,omitempty"`
}

// Search finds the passages that best answer a question, which is only ever read as words. A limit of 0 is the default.
func (l *Library) Search(ctx context.Context, question string, limit int) (Found, error) {
	found := Found{Hits: []Hit{}, Mode: "text"}
	switch {
	case strings.TrimSpace(question) == "" || len(question) > maxQuestionBytes:
		return found, tool.Errorf(tool.InvalidInput, "a search needs a question or some words, of up to %d bytes", maxQuestionBytes)
	case limit < 0 || limit > maxHits:
		return found, tool.Errorf(tool.InvalidInput, "the limit of a search is from 1 to %d, and not %d", maxHits, limit)
	}
	limit = cmp.Or(limit, defaultHits)
	v, err := l.view(ctx)
	if len(v.scopes) == 0 || err != nil {
		return found, err
	}
	ids, err := v.match(ctx, terms(question), limit)
	if err != nil {
		return found, err
	}
	if model := *l.model.Load(); model.Name != "" {
		near, notice, err := l.nearest(ctx, v, model, question)
		if err != nil {
			return found, err
		}
		if found.Notice = notice; len(near) > 0 {
			found.Mode, ids = "hybrid", fuse(near, ids)
		}
	}
	found.Hits, err = v.hits(ctx, ids[:min(limit, len(ids))])
	return found, err
}

func (v view) hits(ctx context.Context, ids []int64) ([]Hit, error) {
	all, query := []Hit{}, queries.Get("hit", "in_scope", "with_document")
	fields := func(h *Hit) []any { return []any{&h.File, &h.Title, &h.Heading, &h.Line, &h.Text} }
	for _, id := range ids {
		// The scope is checked again, since the number may have passed to another document.
		hits, err := store.All(ctx, v.db, query, fields, store.JSON(v.scopes), id)
		if err != nil {
			return all, err
		}
		all = append(all, hits...)
	}
	return all, nil
}

// A syntax is how one database writes a full-text query.
type syntax struct{ quote, and, or, inHeading string }

func (s syntax) join(terms []string, operator string) string {
	return "(" + s.quote + strings.Join(terms, s.quote+operator+s.quote) + s.quote + ")"
}

// attempts gives the queries to try for terms whose first few are rare. The last one takes any of them.
func (s syntax) attempts(terms []string, rare int) []string {
	wide, common := s.join(terms, s.or), terms[rare:]
	switch {
	case len(common) == 0:
		return []string{wide}
	case len(terms) == 1:
		return []string{fmt.Sprintf(s.inHeading, terms[0]), wide}
	case rare == 0:
		return []string{s.join(common, s.and), wide}
	}
	narrow := s.join(terms[:rare], s.or)
	if len(common) > 2 {
		// So many common words together say as much as a rare one.
		narrow = "(" + narrow + s.or + s.join(common, s.and) + ")"
	}
	// The added part lets every word count in the rank.
	return []string{narrow + s.and + wide, wide}
}

// match ranks passages by their words. Any word is enough for a hit, but ranking all that have a common one is slow.
// So narrower queries go first, and the first that gives enough hits ends the search.
func (v view) match(ctx context.Context, terms []string, enough int) ([]int64, error) {
	s := syntax{`"`, " AND ", " OR ", `heading_words : "%s"`}
	if v.db.IsPostgres() {
		s = syntax{"'", " & ", " | ", "'%s':B"}
	}
	counts, most := map[string]int{}, 0
	for _, term := range terms {
		count, _, err := store.One(ctx, v.db, queries.Get("frequency"), store.Column[int], s.join([]string{term}, ""), rankBudget+1)
		if err != nil {
			return nil, err
		}
		counts[term], most = count, max(most, count)
	}
	terms = slices.DeleteFunc(terms, func(term string) bool { return counts[term] == 0 })
	if len(terms) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(terms, func(a, b string) int { return counts[a] - counts[b] })
	weights, rare, total := map[string]float64{}, 0, 0
	for _, term := range terms {
		weights[s.join([]string{term}, "")] = math.Log(1 + 2*float64(most)/float64(counts[term]))
		if total += counts[term]; total <= rankBudget {
			rare++
		}
	}

	attempts := s.attempts(terms, rare)
	var ids []int64
	for _, attempt := range attempts {
		args := []any{store.JSON(v.scopes), attempt, maxHits}
		if v.db.IsPostgres() {
			args = append(args, store.JSON(weights))
		}
		var err error
		if ids, err = store.All(ctx, v.db, queries.Get("match", "in_scope", "best_first"), store.Column[int64], args...); err != nil {
			return nil, err
		}
		if len(ids) >= enough {
			break
		}
	}
	return ids, nil
}

// fuse merges rankings by reciprocal rank, which needs no common scale of scores.
func fuse[T cmp.Ordered](rankings ...[]T) []T {
	const damping = 10
	scores := map[T]float64{}
	for _, ranking := range rankings {
		for rank, id := range ranking {
			scores[id] += 1 / float64(damping+rank)
		}
	}
	return slices.SortedFunc(maps.Keys(scores), func(a, b T) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
}
