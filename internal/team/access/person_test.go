//go:build unix

package access

import (
	"context"
	"testing"

	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/tool"
)

func TestAManagerCannotMintAPerson(t *testing.T) {
	c := open(t, storetest.SQLite(t), Options{OperatorToken: "given"})
	operator := signIn(t, c, "given")
	must(t, errOf(c.CreateTenant(operator, "acme")))
	// chain has each user make the next one's token.
	chain := func(ctx context.Context, tenant string, users ...string) string {
		for _, user := range users {
			_, secret, err := c.CreateToken(ctx, Token{Tenant: tenant, User: user, Role: tool.RoleManager})
			must(t, err)
			ctx = signIn(t, c, secret)
		}
		return tool.CallerFrom(ctx).Person
	}
	if earlier := chain(operator, "", "one", "first"); chain(operator, "", "one", "first") != earlier {
		t.Error("a new token from the same maker stands for another person")
	}
	namesake := tool.Caller{Tenant: tool.DefaultTenant, User: "one", Role: tool.RoleManager, Person: subjectPerson(tool.DefaultTenant, "https://id.example.com", "one")}
	seen := map[string]string{"": "the local user"}
	for who, person := range map[string]string{
		"the operator":                 chain(operator, ""),
		"a manager's operator":         chain(operator, "", "one", "operator"),
		"the operator's":               chain(operator, "", "first"),
		"in another tenant":            chain(operator, "acme", "first"),
		"one's":                        chain(operator, "", "one", "first"),
		"two's":                        chain(operator, "", "two", "first"),
		"through one and two":          chain(operator, "", "one", "two", "first"),
		"through two and one":          chain(operator, "", "two", "one", "first"),
		"through a manager's own name": chain(operator, "", "one", "one", "first"),
		"a signed-in namesake's":       chain(tool.WithCaller(t.Context(), namesake), "", "first"),
		"the local user's":             chain(t.Context(), "", "first"),
	} {
		if other, taken := seen[person]; taken {
			t.Errorf("%q and %q are one person", who, other)
		}
		seen[person] = who
	}
}
