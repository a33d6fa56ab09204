package toolrack_test

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/tool"
)

// leastRoles is kept apart from the routes' own declarations. A route that is not here must be for managers.
var leastRoles = map[tool.Role][]string{
	tool.RoleCaller: {
		"health", "listTools", "callTool", "getResult", "getSelf", "listTenants", "getTenant", "listCalls", "getCall", "cancelCall", "deleteCall",
		"listDocuments", "searchDocuments", "readDocument", "listCollections", "queryItems", "exportItems",
		"listClients", "revokeClient",
		"listOwnSecrets", "putOwnSecret", "deleteOwnSecret",
		"listApprovals", "getApproval", "approveCall", "denyCall",
		"chat", "getAssistant", "listConversations", "getConversation", "stopConversation", "deleteConversation",
	},
	tool.RoleDeveloper: {"listToolsets", "getToolset", "getVersion", "getChanges", "submitVersion", "putFunction"},
	tool.RoleOperator:  {"createTenant", "putTenantQuotas", "pruneCalls", "backUp", "rotateKey"},
}

type shape struct {
	Ref        string `json:"$ref"`
	Type       any
	Enum       []any
	Required   []string
	Properties map[string]shape
}

// example gives the least value of a shape, so that a request gets past validation to its handler.
func (s shape) example(named map[string]shape) any {
	if s.Ref != "" {
		return named[path.Base(s.Ref)].example(named)
	}
	if len(s.Enum) > 0 {
		return s.Enum[0]
	}
	if kinds, ok := s.Type.([]any); ok {
		s.Type = kinds[0]
	}
	object := map[string]any{}
	for _, name := range s.Required {
		object[name] = s.Properties[name].example(named)
	}
	if value, ok := map[any]any{"string": "x", "boolean": true, "integer": 1, "number": 1, "array": []any{}}[s.Type]; ok {
		return value
	}
	return object
}

type operation struct {
	OperationID string
	Role        tool.Role `json:"x-toolrack-role"`
	RequestBody struct {
		Content map[string]struct{ Schema shape }
	}
	body string
}

// operations gives the fixed routes of the OpenAPI document, by patterns such as "GET /v1/tools".
func operations(m *team) map[string]operation {
	var document struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]json.RawMessage }
	}
	if err := json.Unmarshal([]byte(m.expect(rackToken, "GET /openapi.json", "", 200)), &document); err != nil {
		m.t.Fatal(err)
	}
	named, all := map[string]shape{}, map[string]operation{}
	for name, raw := range document.Components.Schemas {
		var s shape
		if err := json.Unmarshal(raw, &s); err != nil {
			m.t.Fatalf("the schema %s: %v", name, err)
		}
		named[name] = s
	}
	for path, methods := range document.Paths {
		for method, op := range methods {
			if content, ok := op.RequestBody.Content["application/json"]; ok {
				body, _ := json.Marshal(content.Schema.example(named))
				op.body = string(body)
			}
			all[strings.ToUpper(method)+" "+path] = op
		}
	}
	return all
}

// fill gives each parameter of a pattern its value in special, or else name.
func fill(pattern, name string, special map[string]string) string {
	return regexp.MustCompile(`\{[^}]+}`).ReplaceAllStringFunc(pattern, func(parameter string) string {
		if parameter == "{n}" {
			return "1"
		} else if value, ok := special[parameter]; ok {
			return value
		}
		return name
	})
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	tokens := map[tool.Role]string{tool.RoleOperator: rackToken}
	for _, role := range []tool.Role{tool.RoleCaller, tool.RoleDeveloper, tool.RoleManager} {
		tokens[role], _ = m.token("acme", "alpha", role)
	}
	all := operations(m)
	if len(all) < 30 {
		t.Fatalf("only %d routes were found", len(all))
	}
	for pattern, op := range all {
		least := tool.RoleManager
		for role, ids := range leastRoles {
			if slices.Contains(ids, op.OperationID) {
				least = role
			}
		}
		if op.Role != least {
			t.Errorf("%s declares the role %q. If that is meant, put %q under it in leastRoles", pattern, op.Role, op.OperationID)
		}
		route := fill(pattern, "nothing", map[string]string{"{tenant}": "acme"})
		for _, token := range []string{"", "trk_WRONG"} {
			if status, _ := m.send(token, route, op.body); (status == 401) != (op.OperationID != "health") {
				t.Errorf("%s with the token %q: %d", route, token, status)
			}
		}
		for role, token := range tokens {
			if status, answer := m.send(token, route, op.body); (status == 403) == role.AtLeast(least) || status == 401 || status >= 500 {
				t.Errorf("%s as a %s: %d %s", route, role, status, answer)
			}
		}
	}
	for _, route := range []string{"POST /mcp", "GET /mcp", "POST /agents/any/mcp", "GET /openapi.json", "GET /metrics", "GET /healthz/../v1/tools"} {
		m.expect("", route, "", 401)
	}
}

// TestEveryRouteAsAForeignTenant has each route answer for another tenant's things as for things that do not exist, and leave them alone.
func TestEveryRouteAsAForeignTenant(t *testing.T) {
	m := newTeam(t, toolrack.Options{})
	all := operations(m)
	const mark = "confidential"
	alpha, alphaID := m.token("theirs", mark, tool.RoleManager)
	m.expect(alpha, "PUT /v1/functions/theirs", `{"description":"`+mark+`","code":"function execute() { return '`+mark+`'; }"}`, 201)
	m.expect(alpha, "PUT /v1/agents/theirs", `{"tools":["*"],"functions":true,"instructions":"`+mark+`"}`, 200)
	m.expect(alpha, "PUT /v1/secrets/theirs", `{"value":"v-a-l-u-e","hosts":["`+mark+`.example.com"]}`, 204)
	m.expect(alpha, "POST /v1/collections/theirs/import?format=json", `[{"theirs":"`+mark+`"}]`, 200)
	m.send(alpha, "POST /v1/docs", `{"files":{"theirs.md":"# x `+mark+`"}}`)
	m.expect(alpha, "GET /v1/docs/theirs.md", "", 200, mark)
	call := member(t, m.expect(alpha, "POST /v1/tools/theirs", "", 200, mark), "id")
	theirs := map[string]string{"{token}": alphaID, "{call}": call, "{file}": "theirs.md"}
	absent := map[string]string{"{token}": alphaID[:24] + "00000000", "{call}": call[:24] + "00000000", "{file}": "absent.md"}
	patterns := slices.Sorted(maps.Keys(all))

	view := func() map[string]string {
		answers := map[string]string{}
		for _, pattern := range patterns {
			if strings.HasPrefix(pattern, "GET ") {
				_, answers[pattern] = m.send(alpha, fill(pattern, "theirs", theirs), "")
			}
		}
		return answers
	}
	before := view()
	for _, tenant := range []string{"birch", tool.DefaultTenant} {
		beta, _ := m.token(tenant, "beta", tool.RoleManager)
		for _, pattern := range patterns {
			route := fill(pattern, "theirs", theirs)
			status, answer := m.send(beta, route+"?format=json&tenant=theirs", all[pattern].body)
			otherStatus, other := m.send(beta, fill(pattern, "absent", absent)+"?format=json&tenant=absent", all[pattern].body)
			other = strings.NewReplacer("absent", "theirs", absent["{call}"], call).Replace(other)
			if strings.Contains(answer, mark) || status != otherStatus || status >= 400 && answer != other {
				t.Errorf("%s tells %s of another tenant:\n%d %s\nand for what does not exist:\n%d %s", route, tenant, status, answer, otherStatus, other)
			}
		}
	}
	for pattern, answer := range view() {
		if answer != before[pattern] {
			t.Errorf("%s has changed from\n%s\nto\n%s", pattern, before[pattern], answer)
		}
	}
}
