package cli_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

func TestAServerAnswersAsTheProjectDoes(t *testing.T) {
	t.Parallel()
	dir := testenv.Project(t, map[string]string{
		"toolrack.toml":   "tools.pay.approval = 'manager'",
		"tools/broken.ts": "export default {",
		"tools/kit.ts": `import { defineTool } from 'toolrack';
const input = { type: 'object', properties: { text: { type: 'string' }, n: { type: 'integer' } }, required: ['text'] };
export const echo = defineTool({ description: 'Says <it> back.', input, execute: (given) => { console.log('heard', given.n); return given; } });
export const pay = defineTool({ description: 'Pays.', input, execute: () => 'paid' });
export const wipe = defineTool({ description: 'Asks first.', input, needsApproval: true, execute: () => 'wiped' });
export const fail = defineTool({ description: 'Fails.', input, execute: () => { console.error('trying'); throw new Error('no luck'); } });`,
	})
	s := startOnTerminal(t, dir, []string{"TOOLRACK_TOKEN=" + operatorToken, "TOOLRACK_ADDR=127.0.0.1:0"}, "serve")
	s.see("Serving 4 tools at ")
	server, elsewhere := " --server "+strings.TrimSpace(s.see("\n")), t.TempDir()
	varying := regexp.MustCompile(`"id": "\w+"|id=\w+`)
	outcome := func(dir, token, line string) string {
		command := exec.CommandContext(t.Context(), "toolrack", strings.Fields(line)...)
		var stdout, stderr strings.Builder
		command.Env = append(command.Environ(), "TOOLRACK_TOKEN="+token)
		command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
		_ = command.Run() // Its status is part of the outcome.
		return varying.ReplaceAllString(fmt.Sprintf("exit %d\n%s--\n%s", command.ProcessState.ExitCode(), &stdout, &stderr), "")
	}
	for line, want := range map[string]string{
		"tools list":                    "warning: tools/broken.ts",
		"tools list --json":             `"file": "tools/kit.ts"`,
		"tools list --format anthropic": "input_schema",
		"tools show wipe":               "Engine:",
		"tools show ehco":               `Did you mean "echo"?`,
		"call echo text=<007> n=7":      `{"text":"<007>","n":7}`,
		"call echo text=a n=8":          "heard 8  tool=echo",
		"call fail text=b":              "error: trying  tool=fail",
		"tools show pay":                "a manager's, for every call",
		"call echo n=7 --json":          `"status": 422`,
		"call echo text=a text=b":       "exit 2",
		"call fail text=a":              "at execute (tools/kit.ts:6",
		"call wipe text=a --json":       "add --yes",
		"call wipe text=a --yes":        "exit 0\nwiped",
	} {
		if local, remote := outcome(dir, "", line), outcome(elsewhere, operatorToken, line+server); local != remote || !strings.Contains(remote, want) {
			t.Errorf("%s should give %q. Locally:\n%s\nOn the server:\n%s", line, want, local, remote)
		}
	}
	caller := regexp.MustCompile(`trk_\w+`).FindString(outcome(elsewhere, operatorToken, "tokens create first"+server))
	if got := outcome(elsewhere, caller, "tools show echo"+server); !strings.Contains(got, "Arguments:") || strings.Contains(got, "tools/") || strings.Contains(got, "Defined") {
		t.Errorf("a caller should see the tool and none of the files:\n%s", got)
	}
	outcome(elsewhere, caller, "call pay text=a\u202eb\U000e0041"+server)
	if got := outcome(elsewhere, operatorToken, "approvals list"+server); !strings.Contains(got, `{"text":"a\u202eb\udb40\udc41"}`) {
		t.Errorf("a manager should be shown every character:\n%s", got)
	}
	if got := outcome(elsewhere, "wrong", "call echo --json"+server); !strings.HasPrefix(got, "exit 1") || !strings.Contains(got, `"status": 401`) {
		t.Errorf("with a wrong token:\n%s", got)
	}
}
