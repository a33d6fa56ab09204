package cli_test

import (
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestChatApprovesInTheMiddleOfAScript(t *testing.T) {
	shell, model := testenv.Program(t, "sh"), llmtest.New(t)
	files := model.Files("compatible/small")
	files["toolrack.toml"] += "\n[tools.pay]\napproval = true\n"
	files["tools/pay.js"] = "function execute() { return 'paid' }"
	dir := testenv.Project(t, files)
	for flags, want := range map[string]string{
		"--mode code --yes": "✓ run_script",
		"--mode code":       "line 1: approval_required",
		"--mode all":        "expected search or code",
	} {
		model.Script(llmtest.Answer{Calls: []llmtest.Call{{Name: "run_script", Arguments: `{"script":"return await tools.pay()"}`}}}, llmtest.Answer{Text: "Done."})
		if got, _ := run(t, dir, shell, "-c", "toolrack chat Pay "+flags+" 2>&1"); !strings.Contains(got, want) {
			t.Errorf("%s: no %q in %s", flags, want, got)
		}
	}
}
