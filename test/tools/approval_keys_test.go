package tools

import (
	"fmt"
	"strings"
	"testing"
)

func TestDefineToolRefusesUnknownKeys(t *testing.T) {
	f := open(t, files{"tools/a.js": `import { defineTool } from 'toolrack';
		const execute = () => 'ran';
		export const fine = defineTool({ description: 'Fine.', title: 'Fine', annotations: {}, idempotent: true, execute });
		export const bare = defineTool({ approval: true, execute });
		export const spread = { ...fine, needApproval: true };
		export const unchecked = defineTool({ inputSchema: {}, execute });`})
	f.expectNames("fine")
	f.contains(f.problems(), "tools/a.js:4", "bare has the key approval", "write needsApproval", "spread has the key needApproval",
		"unchecked has the key inputSchema", "It takes name")
}

func TestOtherStylesAskUnderAnySpellingOfApproval(t *testing.T) {
	asking := []string{"needsApproval: true", "needApproval: true", "needsApporval: () => true", "approval: 'manager'", "needs_approval: 1",
		"requireApproval: true", "requiresUserConfirmation: true"}
	running := []string{"requireApproval: false", "approval: 'never'", "autoApprove: true", "skipApproval: true", "noApproval: true",
		"approvalUrl: 'x'", "approvals: {}", "sendApproval() {}", "requestApproval() {}"}
	styles := map[string]string{
		"ai":       `{ description: 'd', inputSchema: {}, execute, ...more }`,
		"open":     `{ description: 'd', parameters: {}, execute, ...more }`,
		"aikit":    `defineTool({ description: 'd', execute, ...more })`,
		"opencode": `{ description: 'd', args: {}, execute, ...more }`,
		"chain":    `tool(execute, { name, description: 'd', schema: { type: 'object' }, ...more })`,
		"twinit":   `class extends AbstractTool { constructor(o) { super(o); Object.assign(this, more, { name }); } _call() { return 'ran'; } }`,
	}
	content, want := files{}, map[string]string{}
	for style, source := range styles {
		text := `import { defineTool } from 'aikit'; import { tool } from '@langchain/core/tools'; import { AbstractTool } from '@dtplatform/agent-core';
			const execute = () => 'ran', make = (name, more) => (` + source + ");\n"
		for i, member := range append(asking, running...) {
			name := fmt.Sprint(style, i)
			text += fmt.Sprintf("export const %s = make('%[1]s', { %s });\n", name, member)
			if style == "opencode" {
				name = style + "_" + name
			}
			if want[name] = "ran"; i < len(asking) {
				want[name] = "approval_required"
			}
		}
		content["tools/"+style+".js"] = text
	}
	f := open(t, content)
	for name, outcome := range want {
		if got := f.outcome(f.Context(), name, ""); !strings.HasPrefix(got, outcome) {
			t.Errorf("%s gave %q, want %s\n%s", name, got, outcome, f.problems())
		}
	}
}

func TestADescriptorCannotAskForApproval(t *testing.T) {
	f := open(t, files{
		"tools/wipe.js": "function execute() {}", "tools/wipe.json": `{"needsApproval": true}`,
		"tools/look.js": "function execute() {}", "tools/look.json": `{"needsApproval": false, "autoApprove": true}`,
	})
	f.expectNames("look")
	f.contains(f.problems(), "tools/wipe.json", "Remove needsApproval", "[tools.wipe]")
}
