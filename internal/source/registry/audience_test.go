package registry_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func TestNamespaces(t *testing.T) {
	testenv.Long(t)
	both(t, func(t *testing.T, p *process) {
		north, south := as("acme", "nils", tool.RoleDeveloper, "north"), as("acme", "sara", tool.RoleDeveloper, "south")
		learnt := func() string {
			toolsets, _ := p.Toolsets(south)
			_, _, err := p.Source(south, "site", 1)
			return fmt.Sprint(toolsets, err, errOf(p.Toolset(south, "site")), errOf(p.Changes(south, "site", 1)), p.call(south, "snow"))
		}
		before, told := learnt(), map[string]int{}
		defer p.core.Subscribe(north, func() { told["north"]++ })()
		defer p.core.Subscribe(south, func() { told["south"]++ })()
		p.submit(manager, "site", saying("snow", "one", "north"))
		p.submit(manager, "site", saying("snow", "two"))
		if after := learnt(); after != before || fmt.Sprint(told) != "map[north:2]" {
			t.Errorf("another namespace learnt something:\n%s\n%s\n%v", before, after, told)
		}
		p.answers(north, "snow", "two")
		p.lists(manager, "snow")
		p.lists(south, "")
		p.lists(caller, "")

		p.expect(tool.Denied, errOf(p.Submit(south, "mine", saying("sun", "", "south", "north"))))
		p.expect(tool.Denied, errOf(p.Submit(south, "site", saying("sun", "", "south"))))
		p.submit(south, "mine", saying("snow", "", "south"))
		p.expect(tool.Conflict, errOf(p.Approve(manager, "mine", 1, nil)))

		p.submit(manager, "site", saying("snow", "three", []string{}...))
		p.lists(south, "snow")
		p.expect(tool.NotFound, errOf(p.Changes(south, "site", 2)))
		p.expect("", errOf(p.Rollback(manager, "site", 0)))
		p.lists(south, "")
	})
}

func TestTwinitDescriptors(t *testing.T) {
	testenv.Long(t)
	described := func(namespaces map[string]string, given ...string) registry.Submission {
		files := upload.Files{}
		for name, namespace := range namespaces {
			files["tools/"+name+".json"] = fmt.Appendf(nil, `{"_name": %q, "_userType": %[1]q, "_toolClass": %[1]q, "_namespaces": [%q]}`, name, namespace)
			files["tools/"+name+".ts"] = fmt.Appendf(nil, `import { AbstractTool } from '@dtplatform/agent-core';
export default class %s extends AbstractTool { name = %[1]q; description = 'Finds.'; async _call() { return 'found'; } }`, name)
		}
		return registry.Submission{Files: files, Namespaces: given}
	}
	both(t, func(_ *testing.T, p *process) {
		northern := map[string]string{"Assets": "north"}
		p.expect(tool.Denied, errOf(p.Submit(developer, "site", described(northern))))
		p.expect(tool.InvalidInput, errOf(p.Submit(manager, "site", described(northern, "south"))))
		p.expect(tool.InvalidInput, errOf(p.Submit(manager, "site", described(map[string]string{"Assets": "north", "Spaces": "south"}))))
		p.submit(manager, "site", described(northern))
		p.lists(caller, "")
		p.answers(as("acme", "nils", tool.RoleCaller, "north"), "Assets", "found")
	})
}

func TestAgentsAndFunctions(t *testing.T) {
	testenv.Long(t)
	both(t, func(t *testing.T, p *process) {
		through := func(agent string) context.Context {
			return tool.WithCaller(t.Context(), tool.Caller{Tenant: "acme", Agent: agent})
		}
		p.submit(manager, "orders", saying("order_status", ""))
		p.submit(manager, "hidden", saying("order_audit", "", "north"))
		p.submit(manager, "pay", saying("payroll", ""))
		function := registry.Function{Code: "function execute() { return __agentId; }"}
		p.expect("", errOf(p.PutFunction(manager, "whoami", function)))
		p.expect(tool.Conflict, errOf(p.PutFunction(manager, "pay", function)))
		p.expect(tool.Conflict, errOf(p.Submit(manager, "whoami", saying("whoami", ""))))
		p.expect(tool.InvalidInput, errOf(p.PutFunction(manager, "../x", function)))
		p.expect(tool.InvalidInput, errOf(p.PutFunction(manager, "empty", registry.Function{Code: "const a = 1;"})))
		p.core.Replace(core.NewSource(core.KindGo, tool.Audience{Tenant: "acme", Agent: "desk"}, []tool.Tool{{Name: "own"}}))

		for want, agent := range map[string]registry.Agent{
			"own":                      {},
			"order_status own":         {Tools: []string{"order_*"}},
			"order_status own payroll": {Tools: []string{"*"}},
			"own whoami":               {Tools: []string{"whoami"}},
			"own payroll whoami":       {Tools: []string{"payroll"}, Functions: true},
		} {
			agent.Name = "desk"
			p.expect("", errOf(p.PutAgent(manager, agent)))
			p.lists(through("desk"), want)
		}
		p.expect(tool.InvalidInput, errOf(p.PutAgent(manager, registry.Agent{Name: "desk", Tools: []string{"order_["}})))

		p.expect("", errOf(p.PutAgent(manager, registry.Agent{Name: "clerk", Functions: true})))
		p.answers(through("clerk"), "whoami", "clerk")
		p.answers(through("clerk"), "payroll", "not_found")
		_, ours, _ := p.core.Agent(caller, "clerk")
		_, theirs, _ := p.core.Agent(stranger, "clerk")
		if !ours || theirs {
			t.Errorf("the agent exists for its tenant: %v, and for another: %v", ours, theirs)
		}
		p.expect("", p.DeleteAgent(manager, "clerk"))
		p.lists(through("clerk"), "")
	})
}
