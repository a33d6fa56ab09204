package access

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/toolrack/toolrack/tool"
)

// subjectPerson is the [tool.Caller.Person] of someone whom the identity provider knows. Their name can change, and their subject cannot.
func subjectPerson(tenant, issuer, subject string) string {
	return person("subject", tenant, issuer, subject)
}

// tokenPerson is the [tool.Caller.Person] of a token. The maker is a person too, so this stands for the whole chain, in its order.
func tokenPerson(tenant, user, maker string) string { return person("token", tenant, user, maker) }

// makerOf is what a token keeps of the caller who makes it. It is empty for an operator, who holds the key to every value anyway.
func makerOf(caller tool.Caller) string {
	switch {
	case caller.Role == tool.RoleOperator:
		return ""
	case caller.Person == "":
		return person("program", caller.Tenant, caller.User)
	}
	return caller.Person
}

func person(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}
