package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/tool"
)

// credentials reports the changes in what each caller has to give.
func (f *findings) credentials(old, now upload.Summary) {
	before, after := describeCredentials(old), describeCredentials(now)
	for _, line := range without(after, before) {
		f.warn("secret", "asks each caller for their own %s", line)
	}
	for _, line := range without(before, after) {
		f.note("secret", "no longer asks each caller for their own %s", line)
	}
}

func describeCredentials(s upload.Summary) (lines []string) {
	all := slices.Clone(s.Credentials)
	for _, name := range slices.Sorted(maps.Keys(s.Servers)) {
		all = append(all, s.Servers[name].Credentials...)
	}
	for _, c := range all {
		lines = append(lines, describeCredential(c))
	}
	return sortedSet(lines)
}

func describeCredential(c tool.Credential) string {
	if c.Server != "" {
		return "sign-in to " + c.Server
	}
	line := fmt.Sprintf("%s (per_user), for %s", c.Name, strings.Join(c.Hosts, ", "))
	if o := c.OAuth; o != nil {
		line += fmt.Sprintf(", by OAuth at %s and %s as the client %s", o.Authorize, o.Token, o.ClientID)
		if o.ClientSecretName != "" {
			line += " with the secret " + o.ClientSecretName
		}
		if len(o.Scopes) > 0 {
			line += ", with the scopes " + strings.Join(o.Scopes, " ")
		}
	}
	return line
}
