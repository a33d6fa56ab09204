package clients

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/testenv"
)

// chatProject has a tool with application data, and one that needs approval.
func chatProject(t *testing.T, model *llmtest.Server) string {
	files := model.Files("anthropic/claude-haiku-4-5")
	files["toolrack.toml"] += "max_steps = 2\n[tools.restart]\napproval = true\n"
	files["tools/ops.ts"] = `
		const parameters = { type: 'object' };
		export const load = { description: 'Load', parameters, context: {}, execute: () => ({ llmResult: { busy: false }, additionalData: [1, 2] }) };
		export const restart = { description: 'Restart', parameters, context: {}, execute: () => ({ llmResult: 'restarted' }) };`
	return testenv.Project(t, files)
}

func calling(names ...string) llmtest.Answer {
	answer := llmtest.Answer{Thinking: "Hm."}
	for _, name := range names {
		answer.Calls = append(answer.Calls, llmtest.Call{Name: name, Arguments: "{}"})
	}
	return answer
}

func TestTheAISDKReadsChat(t *testing.T) {
	node, model := nodeWithPackages(t, examples), llmtest.New(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	env := append(os.Environ(), "TOOLRACK_URL="+serve(ctx, t, testenv.Binary(t), chatProject(t, model)), "TOOLRACK_TOKEN="+token)
	const load, done = "load output-available {\"busy\":false}\ndata [1,2]\n", "All is done."
	for _, test := range []struct {
		args   []string
		script []llmtest.Answer
		want   string
	}{
		{[]string{"Tool"}, []llmtest.Answer{calling("load"), {Text: done}}, load + done},
		{[]string{"Unknown"}, []llmtest.Answer{calling("nope"), {Text: done}}, "nope output-error null\n" + done},
		{
			[]string{"--approve", "Approved"},
			[]llmtest.Answer{calling("restart"), calling("restart"), {Text: done}},
			strings.Repeat("restart output-available \"restarted\"\n", 2) + done,
		},
		{[]string{"Denied"}, []llmtest.Answer{calling("restart", "load"), {Text: done}}, "restart output-denied null\n" + load + done},
		{[]string{"Budget"}, []llmtest.Answer{calling("load"), calling("load")}, load + load + "Stopped at the budget of 2 steps"},
		{
			[]string{"Broken", "Again"},
			[]llmtest.Answer{{Status: 429, RetryAfter: "0.01"}, {Text: "Half", Break: true}, {Text: done}},
			"Half\nerror anthropic/claude-haiku-4-5 could not answer: the stream broke off: unexpected EOF\n" + done,
		},
	} {
		model.Script(test.script...)
		command := exec.CommandContext(ctx, node, append([]string{"chat.mjs"}, test.args...)...)
		command.Dir, command.Env = examples, env
		if output, err := command.CombinedOutput(); err != nil || !strings.HasPrefix(string(output), test.want) {
			t.Errorf("%v: %v\ngot:\n%s\nwant:\n%s", test.args, err, output, test.want)
		}
	}
}

func TestChatCommand(t *testing.T) {
	model := llmtest.New(t)
	dir := chatProject(t, model)
	for i, test := range []struct {
		args                  []string
		stdin, stderr, result string
	}{
		{args: []string{"Restart", "it"}, stderr: "add --yes", result: "declined"},
		{args: []string{"--yes"}, stdin: "\uFEFFRestart it\r\n", stderr: "✓ restart", result: "restarted"},
	} {
		model.Script(calling("restart"), llmtest.Answer{Text: "So \x1b[2Jit is."})
		var stderr strings.Builder
		command := exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"-C", dir, "chat", "--conversation", "c"}, test.args...)...)
		command.Stdin, command.Stderr = strings.NewReader(test.stdin), &stderr
		if output, err := command.Output(); err != nil || string(output) != "So \uFFFD[2Jit is.\n" || !strings.Contains(stderr.String(), test.stderr) {
			t.Fatalf("%v: %v\n%s\n%s", test.args, err, output, &stderr)
		}
		if request := model.Last(); request.Said[i] != "Restart it" || !strings.Contains(request.Results[i], test.result) {
			t.Errorf("%v: the model was sent %q and %q", test.args, request.Said, request.Results)
		}
	}
}
