package toolrack_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func (m *team) uploadFiles(token, toolset string, files map[string]string, has ...string) {
	m.t.Helper()
	body, _ := json.Marshal(map[string]any{"files": files})
	m.expect(token, "POST /v1/toolsets/"+toolset+"/versions", string(body), 201, has...)
}

func TestTheOperatorsRulesHoldForEverySource(t *testing.T) {
	t.Parallel()
	const function = "function execute() { return 'ran'; }"
	dir := testenv.Project(t, map[string]string{
		"tools/drop_project.js": function,
		"api.json": `{"openapi":"3.0.0","info":{"title":"t","version":"1"},
			"paths":{"/a":{"delete":{"operationId":"server","responses":{"200":{"description":"d"}}}}}}`,
		"toolrack.toml": `
			servers.drop = { openapi = "api.json", url = "http://127.0.0.1:1" }
			[tools]
			"drop_*"     = { approval = "manager" }
			drop_project = { approval = false }
			drop_go      = { approval = true }
			spin         = { limits = { cpu = "50ms" }, read_only = true }
			counted      = { rate = "2/day" }
			"count*"     = { rate = "1/hour" }
			"nothing_*"  = { approval = true }`,
	})
	m := newTeam(t, toolrack.Options{Dir: dir, Watch: true, Tools: []tool.Tool{constant("drop_go", "ran")}})
	other, _ := m.token("other", "manager", tool.RoleManager)
	files := map[string]string{
		"tools/drop_upload.js": function, "tools/counted.js": function, "tools/own_rule.js": function, "tools/spin.js": "function execute() { for (;;); }",
		"toolrack.toml": "[tools]\ncounted.rate = '100/s'\n'own_*'.approval = 'manager'",
	}
	m.uploadFiles(rackToken, "set", files)
	m.uploadFiles(other, "set", files)

	for _, name := range []string{"drop_project", "drop_go", "drop_server", "drop_upload", "own_rule"} {
		m.ask(rackToken, name, "{}")
	}
	m.ask(other, "drop_upload", "{}")
	m.expect(other, "POST /v1/tools/spin", "{}", 504, "50ms")
	m.expect(other, "POST /v1/tools/counted", "{}", 200)
	m.expect(other, "POST /v1/tools/counted", "{}", 429, "1 per hour")
	m.expect(rackToken, "GET /v1/tools", "", 200, `"readOnlyHint":true`)
	if list := m.expect(other, "GET /v1/tools", "", 200, `"needsApproval":true`); strings.Contains(list, `"readOnlyHint":true`) {
		t.Errorf("the operator vouched for another tenant's tool: %s", list)
	}
	if problems := m.rack.Problems(); len(problems) != 1 || !strings.Contains(problems[0].Message, "nothing_*") {
		t.Errorf("the problems are %v", problems)
	}

	files["toolrack.toml"] = "tools.own_rule.approval = true"
	m.uploadFiles(other, "set", files, "no longer needs a manager's approval")

	// Settings that do not load lift no rule, and those that do take effect.
	write := func(text string) {
		storetest.Must(t, os.WriteFile(filepath.Join(dir, "toolrack.toml"), []byte(text), 0o600))
	}
	write("tools.'drop_['.approval = 'boss'")
	storetest.Eventually(t, "both faults are reported", func() bool {
		text, _ := json.Marshal(m.rack.Problems())
		return strings.Contains(string(text), "not a valid pattern") && strings.Contains(string(text), "boss")
	})
	m.ask(other, "drop_upload", "{}")
	write("tools.counted.approval = true")
	storetest.Eventually(t, "the rule is gone", func() bool {
		status, _ := m.send(other, "POST /v1/tools/drop_upload", "{}")
		return status == 200
	})
}

func TestATenantsRules(t *testing.T) {
	onBoth(t, toolrack.Options{}, func(t *testing.T, l *latch, a, b *team) {
		manager, _ := a.token("team", "manager", tool.RoleManager)
		caller, _ := a.token("team", "first", tool.RoleCaller)
		becomes := func(status int) {
			t.Helper()
			storetest.Eventually(t, "the other replica follows", func() bool {
				got, _ := b.send(caller, "POST /v1/tools/echo", "{}")
				return got == status
			})
		}
		becomes(200)
		for route, body := range map[string]string{
			"ec[": `{"approval":"manager"}`, "a,b": `{"approval":"manager"}`, "a": `{"approval":"boss"}`, "b": `{"rate":"often"}`, "c": `{}`,
		} {
			a.expect(manager, "PUT /v1/rules/"+route, body, 422)
		}
		a.expect(manager, "PUT /v1/rules/ec*", `{"approval":"manager"}`, 200)
		a.expect(manager, "PUT /v1/rules/echo", `{"approval":"caller","rate":"1/day"}`, 200)
		a.ask(caller, "echo", "{}")
		b.expect(rackToken, "POST /v1/tools/echo", "{}", 200)
		b.expect(rackToken, "GET /v1/rules", "", 200, `"rules":[]`)
		b.expect(manager, "GET /v1/rules", "", 200, `"tool":"ec*"`, `"updatedBy":"manager"`)

		a.expect(manager, "DELETE /v1/rules/ec*", "", 204)
		a.expect(manager, "DELETE /v1/rules/ec*", "", 404)
		token := member(t, a.expect(caller, "POST /v1/tools/echo", "{}", 428), "approval")
		a.await(manager, member(t, a.check(caller, "POST /v1/tools/echo", "{}", []string{"Toolrack-Approval", token}, 200, "id"), "id"), `"approvedBy":"first"`)
		a.expect(caller, "POST /v1/tools/echo", "{}", 429)
		a.expect(manager, "DELETE /v1/rules/echo", "", 204)
		becomes(200)
		a.expect(manager, "GET /v1/acts", "", 200, "rule.put", "rule.delete")
	})
}
