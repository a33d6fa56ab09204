//go:build unix

package access

import (
	"crypto/sha256"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

func TestATokensUseIsNotedNowAndThen(t *testing.T) {
	storetest.Both(t, func(t *testing.T, address string) {
		c := open(t, address, Options{})
		_, secret, err := c.CreateToken(t.Context(), Token{User: "first", Role: tool.RoleCaller, Label: "laptop"})
		must(t, err)
		lastUse := func() time.Time {
			c.uses.writer.Wait()
			tokens, err := c.Tokens(t.Context(), "")
			if must(t, err); tokens[0].Label != "laptop" {
				t.Errorf("the label is %q", tokens[0].Label)
			}
			return tokens[0].LastUsed
		}
		if !lastUse().IsZero() {
			t.Error("a new token has been used")
		}
		signIn(t, c, secret)
		first := lastUse()
		if signIn(t, c, secret); first.IsZero() || !lastUse().Equal(first) {
			t.Errorf("the first use alone should be written: got %v, then %v", first, lastUse())
		}
		c.identities[sha256.Sum256([]byte(secret))].noted.Store(time.Now().Add(-useResolution).Unix())
		if signIn(t, c, secret); !lastUse().After(first) {
			t.Error("a much later use was not written")
		}
	})
}
