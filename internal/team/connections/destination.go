package connections

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/toolrack/toolrack/tool"
)

// A destination is what a person is shown when they give a value, and so all that the value may be used for.
type destination struct {
	Name      string   `json:"name"`
	Hosts     []string `json:"hosts"`
	Body      bool     `json:"body,omitempty"`
	Server    string   `json:"server,omitempty"`
	Authorize string   `json:"authorize,omitempty"`
	Token     string   `json:"token,omitempty"`
	ClientID  string   `json:"clientId,omitempty"`
	Scopes    []string `json:"scopes,omitempty"`
}

func destinationOf(need tool.Credential) destination {
	d := destination{Name: need.Name, Hosts: need.Hosts, Body: need.Body, Server: need.Server}
	if o := need.OAuth; o != nil {
		d.Authorize, d.Token, d.ClientID, d.Scopes = o.Authorize, o.Token, o.ClientID, o.Scopes
	}
	return d
}

// id is in every link and form, so that a toolset which changes while its page is open gets nothing.
func (d destination) id() string {
	return digest(d.Name, d.Hosts, strconv.FormatBool(d.Body), d.Server, d.Authorize, d.Token, d.ClientID, d.Scopes)
}

// covers reports whether other asks for nothing beyond d.
func (d destination) covers(other destination) bool {
	return d.Name == other.Name && d.Server == other.Server && d.Authorize == other.Authorize && d.Token == other.Token &&
		d.ClientID == other.ClientID && (d.Body || !other.Body) && holdsAll(d.Hosts, other.Hosts) && holdsAll(d.Scopes, other.Scopes)
}

func holdsAll(list, items []string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !slices.Contains(list, item) })
}

// serving chooses the row that was given for exactly this need, or else the first that covers it.
func serving(rows []row, need tool.Credential) (chosen *row) {
	wanted := destinationOf(need)
	for i := range rows {
		switch r := &rows[i]; {
		case !r.covers(wanted):
		case wanted.covers(r.destination):
			return r
		case chosen == nil:
			chosen = r
		}
	}
	return chosen
}

// digest takes strings and lists of them.
func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}
