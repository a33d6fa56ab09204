package browser

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/team/connections/providertest"
)

const ownSecrets = `
[secrets]
TRACKER_TOKEN = { hosts = ["tracker.example.com"], per_user = true }
[secrets.CODE_TOKEN]
hosts = [%q]
per_user = true
oauth = { authorize = "%[2]s/authorize", token = "%[2]s/token", client_id = "public-client", scopes = ["repo", "read:user"] }
`

func TestConnections(t *testing.T) {
	provider := providertest.New(t, providertest.Settings{User: "first", Down: true})
	provider.Mux.HandleFunc("/me", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, provider.Valid(r.FormValue("key"))) })
	v := signedIn(t)
	v.click(".who")
	v.click(`#account a[href$="/connections"]`)
	v.see("#connections", "None of your tools needs one")

	v.write("tools/known.js", "import { defineTool } from 'toolrack';\nexport default defineTool({ description: 'Asks.', execute: async () => (await fetch('"+
		provider.URL+"/me?key=' + process.env.CODE_TOKEN)).text() });")
	v.addSettings(fmt.Sprintf(ownSecrets, provider.Listener.Addr(), provider.URL))
	var refusal struct{ URL string }
	link := func() string {
		v.await("the tool asks for a connection", func() bool {
			return json.Unmarshal([]byte(v.api("POST /v1/tools/known", "{}")), &refusal) == nil && refusal.URL != ""
		})
		return refusal.URL
	}

	v.open(link() + "0")
	v.see("#failure", "made for someone else")
	v.inspect("connection-refused")
	v.open(link())
	v.see("#destination", provider.URL+"/token")
	v.inspect("connection-account")
	v.click("#connect button")
	v.see("#problem", "Nothing was connected")
	provider.Change(func(s *providertest.Settings) { s.Down = false })
	v.click("#connect button")
	v.see("#done", "You are connected")
	v.inspect("connection-done")

	v.click(".back")
	v.see("#connections", "Sent only to tracker.example.com")
	v.inspect("connections")
	v.click(`[aria-label="Connect TRACKER_TOKEN"]`)
	v.see("#destination", "tracker.example.com")
	v.inspect("connection-paste")
	v.fill("value", "made-up-key\r")
	v.see("#done", "You are connected")
	if page := v.eval("document.documentElement.outerHTML + JSON.stringify([sessionStorage, localStorage]) + document.querySelector('[name=value]').value"); strings.Contains(page, "made-up-key") {
		t.Error("the browser still has the value")
	}
	if answer := v.api("POST /v1/tools/known", "{}"); !strings.Contains(answer, `"result":"true"`) {
		t.Errorf("once connected, the tool gave %s", answer)
	}

	v.click("#remove button")
	v.see("#connections", "Not connected")
	if answer := v.api("POST /v1/tools/known", "{}"); !strings.Contains(answer, "connection_required") {
		t.Errorf("after the removal, the tool gave %s", answer)
	}
}
