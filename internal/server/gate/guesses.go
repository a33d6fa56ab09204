package gate

import (
	"crypto/sha256"
	"net/http"
	"sync"

	"github.com/toolrack/toolrack/internal/server/throttle"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

const (
	// unguessable is the length from which the operator's token is accepted even from an address that has been guessing.
	unguessable = 32
	maxCounted  = 1000
)

// guesses protects the one token that a person may have chosen, the operator's.
// Issued tokens are left alone, so one sender cannot shut out an office that shares its address.
type guesses struct {
	limit throttle.Limit

	mu sync.Mutex
	// counted has wrong tokens that have cost a turn. To repeat one, as a script with an old token does, is no new guess.
	counted map[[sha256.Size]byte]bool
}

func newGuesses() *guesses {
	return &guesses{
		limit:   throttle.Limit{PerMinute: 20, What: "wrong tokens have come from your address"},
		counted: map[[sha256.Size]byte]bool{},
	}
}

// judge takes a token and its refusal, if any. Past the limit, a right guess fails just as a wrong one does.
func (g *guesses) judge(r *http.Request, token string, refusal error) *tool.Error {
	switch {
	case token == "" || access.LooksIssued(token), refusal == nil && len(token) >= unguessable:
		return nil
	case refusal == nil:
		return g.limit.Check(r)
	}
	digest := sha256.Sum256([]byte(token))
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.counted[digest] {
		return nil
	}
	if limited := g.limit.Take(r); limited != nil {
		return limited
	}
	if len(g.counted) >= maxCounted {
		clear(g.counted)
	}
	g.counted[digest] = true
	return nil
}
