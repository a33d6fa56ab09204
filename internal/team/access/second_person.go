package access

import (
	"slices"

	"github.com/toolrack/toolrack/tool"
)

// ActsAsBoth finds someone who could be both an approver and the user whose token was issued by those managers.
// Whoever makes a token sees it, and so can act under its name.
func ActsAsBoth(approver tool.Caller, user string, issuedBy []string) (person string, found bool) {
	for _, person := range append([]string{approver.User}, approver.IssuedBy...) {
		if person == user || slices.Contains(issuedBy, person) {
			return person, true
		}
	}
	return "", false
}
