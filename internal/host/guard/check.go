package guard

import (
	"errors"
	"net/url"
	"strconv"
)

// WouldDeny returns the denial that a use of a kind of grant would meet, or nil. It reaches nothing and runs nothing.
// The words are a URL, a variable, a path, or the start of a command; a path that is not known has none.
func (g *Guard) WouldDeny(kind string, words []string) *Denial {
	var err error
	allow := g.options.Toolset.Allow
	switch kind {
	case "net":
		if address, invalid := url.Parse(words[0]); invalid == nil {
			port, _ := strconv.Atoi(address.Port())
			if port == 0 {
				port = map[string]int{"http": 80, "https": 443}[address.Scheme]
			}
			err = g.CheckHost(NewEndpoint(address.Hostname(), port))
		}
	case "env":
		if _, secret := g.options.Toolset.Secrets[words[0]]; !secret && !g.grantsVariable(words[0]) {
			return g.denyVariable(words[0])
		}
	case "run":
		if !g.MayGrantCommand(words) {
			return g.DenyCommand(words, g.files().dir)
		}
	case "read", "write":
		if len(words) > 0 {
			if words[0] == "/dev/null" {
				return nil
			}
			var path string
			if path, err = resolve(g.files().dir, words[0], true); err == nil {
				_, err = g.check(path, map[string]Access{"read": Read, "write": Write}[kind])
			}
		} else if len(allow.Write) == 0 && (kind == "write" || len(allow.Read) == 0) {
			denial := g.deny(kind+" files", kind, ".")
			denial.Hint = "The path is computed, so a narrower folder may do"
			return denial
		}
	}
	denial, _ := errors.AsType[*Denial](err)
	return denial
}
