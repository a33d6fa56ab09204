package hostapi

import (
	"net/url"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

func TestAShortSecretChangesOnlyItsOwnHostsAnswers(t *testing.T) {
	up, other := newServer(t), newServer(t)
	t.Setenv("WORD", "orange")
	toolset := granting(other.host)
	toolset.Secrets = map[string]config.Secret{"WORD": {Hosts: []string{up.host}}}
	session := newSession(t, toolset)
	word := session.guard.Env()["WORD"]
	get := func(address string) string {
		_, text, failure := fetchAll(session.NewScope("probe"), sendArgs{URL: address}, "")
		return outcome(text, failure)
	}
	expect(t, get(other.URL+"/?a=orange"), "a=orange")
	expect(t, get(up.URL+"/?a="+word+"&b=oranges"), "a="+word+"&b=oranges")
	expect(t, get(up.URL+"/redirect?status=307&to="+url.QueryEscape(other.URL+"/?leak="+word)), "after a redirect")
	expect(t, other.saw(), "!leak")
}
