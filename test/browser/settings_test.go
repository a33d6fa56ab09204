package browser

import (
	"strings"
	"testing"
)

func TestALostTokenAndSettingsAfterIt(t *testing.T) {
	v := start(t)
	v.open("/console/settings/agents")
	v.click("#lost summary")
	v.inspect("lost-token")
	token, err := v.toolrack(strings.Fields(v.eval(`document.getElementById('lost-command').textContent`))[1:]...).Output()
	must(t, err)
	v.fill("token", strings.TrimSpace(string(token))+"\r")

	v.fill("name", "support")
	v.click(`[name="pick.tools"][value=restart_service]`)
	v.click("#agent .primary")
	v.told("Saved")
	v.fill("name", "support\r")
	v.see("[role=alert]", "already an agent named support")
	v.click(".connect summary")
	v.see(".connect pre", v.url+"/agents/support/mcp")
	v.until(`[...document.querySelectorAll('.connect pre')].slice(2).map(e => JSON.parse(e.textContent)).length === 3`)
	v.inspect("agent-clients")

	v.open("/console/settings/tokens")
	v.fill("user", "first")
	v.fill("label", "Front desk\r")
	v.see("#tokens li:last-child", "Front desk")
	v.see("#tokens li:last-child", "No use recorded")
	v.see("#tokens li", "Last used")
	v.click(`[data-copy=secret]`)
	v.told("Copied")

	v.api("PUT /v1/secrets/PAGER_KEY", `{"value":"made-up-one","hosts":["pager.example.com"]}`)
	v.open("/console/settings/secrets")
	v.click(`a[href*="replace=PAGER_KEY"]`)
	v.holds("hosts", "pager.example.com")
	v.fill("value", "made-up-two\r")
	v.told("Saved")
	v.see("#secrets", "For pager.example.com")
}
