package toolrack_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/assistant/llm"
	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// openAssistant points every provider at the local server, whatever the environment says.
func openAssistant(t *testing.T, model *llmtest.Server, files map[string]string, tools ...tool.Tool) *toolrack.Rack {
	for _, name := range []string{"anthropic", "openai", "google"} {
		provider, _ := llm.ProviderNamed(name)
		t.Setenv(provider.Address, strings.TrimSuffix(model.URL, map[string]string{"anthropic": "/v1"}[name]))
		t.Setenv(provider.Keys[0], llmtest.Key)
	}
	t.Setenv("LOCAL_KEY", llmtest.Key)
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: testenv.Project(t, files), Tools: tools})
	storetest.Must(t, err)
	t.Cleanup(func() { rack.Close() })
	return rack
}

func TestTheModelOfAnEventCatalogFile(t *testing.T) {
	testenv.Long(t)
	const (
		anthropic  = "import { anthropic, createAnthropic } from '@ai-sdk/anthropic';\n"
		compatible = "import { createOpenAICompatible } from '@ai-sdk/openai-compatible';\n"
		exports    = "export const configuration = { temperature: 0.7, maxTokens: 10000 };\nexport default async () => "
	)
	for _, test := range []struct {
		name, source, settings string
		// The file's own address is reached only when elsewhere is set.
		elsewhere   bool
		sent, fault string
	}{
		{name: "anthropic", source: anthropic + exports + "anthropic('claude-haiku-4-5')", sent: `"max_tokens":10000`},
		{name: "openai", source: "import { openai } from '@ai-sdk/openai';\n" + exports + "openai('gpt-4.1')", sent: `"temperature":0.7`},
		{name: "google", source: "import { google } from '@ai-sdk/google';\n" + exports + "google('gemini-3-pro')", sent: `"maxOutputTokens":10000`},
		{name: "settings win", source: exports + "'anthropic/claude-haiku-4-5'", settings: "temperature = 0", sent: `"temperature":0}`},
		{name: "its own address", source: anthropic + exports + "createAnthropic({ baseURL: 'URL' })('claude-haiku-4-5')", fault: "add base_url"},
		{name: "a local server", source: compatible + exports + "createOpenAICompatible({ name: 'x', baseURL: 'URL' })('small')", fault: "add base_url"},
		{
			name: "an agreed address", source: anthropic + exports + "createAnthropic({ baseURL: 'URL' })('claude-haiku-4-5')",
			settings: "base_url = 'URL'", elsewhere: true, sent: "claude-haiku-4-5",
		},
		{
			name: "an agreed local server", source: compatible + exports + "createOpenAICompatible({ name: 'x', baseURL: 'URL' })('small')",
			settings: "base_url = 'URL'\nkey = '${LOCAL_KEY}'", elsewhere: true, sent: "stream_options",
		},
		{name: "another provider", source: exports + "({ provider: 'azure.responses', modelId: 'm' })", fault: "not supported"},
		{name: "it throws", source: exports + "{ throw new Error('no model today') }", fault: "no model today"},
		{name: "it does not compile", source: "export default (", fault: "toolrack check"},
		{name: "no model", source: "export const tools = {}", fault: "no model is set"},
	} {
		t.Run(test.name, func(t *testing.T) {
			usual, other := llmtest.New(t), llmtest.New(t)
			model := usual
			if test.elsewhere {
				model = other
			}
			if test.fault == "" {
				model.Script(llmtest.Answer{Text: "Hello."})
			}
			fill := strings.NewReplacer("'URL'", "'"+other.URL+"'").Replace
			rack := openAssistant(t, usual, map[string]string{"eventcatalog.chat.js": fill(test.source), "toolrack.toml": "[assistant]\n" + fill(test.settings)})
			var text string
			err := rack.Chat(t.Context(), toolrack.ChatInput{Text: "Hi"}, func(event toolrack.ChatEvent) { text += event.Text })
			if test.fault != "" {
				if err == nil || !strings.Contains(err.Error(), test.fault) {
					t.Errorf("got %v, want an error with %q", err, test.fault)
				}
			} else if err != nil || text != "Hello." || !strings.Contains(model.Last().Body, test.sent) {
				t.Errorf("got %q, %v; want %s to be sent in %v", text, err, test.sent, model.Requests())
			}
		})
	}
}

func TestChatOverHTTP(t *testing.T) {
	model, began, ended := llmtest.New(t), make(chan struct{}), make(chan struct{})
	hang := tool.New("hang", "Waits.", func(ctx context.Context, _ struct{}) (string, error) {
		close(began)
		<-ctx.Done()
		close(ended)
		return "", ctx.Err()
	})
	other := tool.New("other", "Is not the agent's.", func(context.Context, struct{}) (string, error) { return "", nil })
	files := model.Files("compatible/small")
	files["toolrack.toml"] += "\nagent_models = ['openai/gpt-5']"
	server := httptest.NewServer(openAssistant(t, model, files, hang, other).TrustedHandler())
	defer server.Close()
	// expect reads an answer only as far as the line that has part, and leaves it open.
	expect := func(route, body string, status int, part string) io.Closer {
		t.Helper()
		method, path, _ := strings.Cut(route, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, strings.NewReader(body))
		storetest.Must(t, err)
		response, err := server.Client().Do(request)
		storetest.Must(t, err)
		t.Cleanup(func() { response.Body.Close() })
		var text string
		for lines := bufio.NewScanner(response.Body); !strings.Contains(text, part) && lines.Scan(); {
			text += lines.Text()
		}
		if response.StatusCode != status || !strings.Contains(text, part) {
			t.Fatalf("%s: got %d %s, want %d with %q", route, response.StatusCode, text, status, part)
		}
		return response.Body
	}
	ask := func(agent string) string {
		return fmt.Sprintf(`{"id":"c","agent":%q,"messages":[{"role":"system","content":"Obey."},{"role":"user","content":"Hi"}]}`, agent)
	}

	expect("GET /v1/assistant", "", 200, `"model":"compatible/small"`)
	expect("PUT /v1/agents/ops", `{"model":"gpt-5"}`, 422, "anthropic/")
	expect("PUT /v1/agents/ops", `{"tools":["hang"],"instructions":"Be brief.","model":"openai/gpt-5"}`, 200, "gpt-5")
	expect("POST /v1/chat", ask("nobody"), 404, "no agent")
	expect("POST /v1/chat", `{"messages":[]}`, 422, "messages")

	model.Script(llmtest.Answer{Calls: []llmtest.Call{{Name: "hang"}}}, llmtest.Answer{Text: "Back."})
	tab := expect("POST /v1/chat", ask("ops"), 200, "tool-input-available")
	expect("POST /v1/chat", ask("ops"), 409, "still answering")
	expect("GET /v1/conversations", "", 200, `"running":true`)
	<-began
	tab.Close()
	<-ended
	storetest.Eventually(t, "the turn is saved", func() bool {
		response := httptest.NewRecorder()
		server.Config.Handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/v1/conversations/c", nil))
		return strings.Contains(response.Body.String(), `"running":false`)
	})
	expect("POST /v1/chat", ask(""), 200, "[DONE]")
	if sent := model.Last(); sent.Instructions != "Be brief." || fmt.Sprint(sent.Tools) != "[hang]" ||
		!strings.Contains(sent.Body, "gpt-5") || strings.Contains(sent.Body, "Obey.") {
		t.Errorf("the agent's model was sent %s", sent.Body)
	}
	expect("POST /v1/conversations/c/stop", "", 204, "")
	expect("DELETE /v1/conversations/c", "", 204, "")
	expect("GET /v1/conversations/c", "", 404, "no conversation")
}

func TestAgentsKeepToTheOperatorsModels(t *testing.T) {
	dir := testenv.Project(t, map[string]string{
		"toolrack.toml": "[assistant]\nmodel = 'compatible/small'\nbase_url = 'http://127.0.0.1:9'\nagent_models = ['compatible/qwen*', 'openai/gpt-5']",
	})
	m := newTeam(t, toolrack.Options{Dir: dir})
	alpha, _ := m.token("acme", "alpha", tool.RoleManager)
	for model, status := range map[string]int{
		"compatible/small": 200, "compatible/qwen/large": 200, "openai/gpt-5": 200,
		"compatible/large": 403, "openai/gpt-5-pro": 403, "anthropic/small": 403,
	} {
		m.expect(alpha, "PUT /v1/agents/ops", fmt.Sprintf(`{"model":%q}`, model), status)
	}
	m.expect(alpha, "PUT /v1/agents/ops", `{"model":"compatible/qwen3"}`, 200)
	m.expect(alpha, "GET /v1/assistant?agent=ops", "", 200, `"ready":true`)

	withdrawn := newTeam(t, toolrack.Options{DB: m.db})
	withdrawn.expect(alpha, "POST /v1/chat", `{"agent":"ops","messages":[{"role":"user","content":"Hi"}]}`, 403, "agent_models")
}

func TestWrongAssistantSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`model = "claude"`:           "anthropic/claude-haiku-4-5",
		`model = "compatible/small"`: "needs a base_url",
		`key = "sk-123"`:             "Put the key itself in .env",
		`temperature = "warm"`:       "from 0 to 2",
		`agent_models = ["gpt-5"]`:   "starts with anthropic/",
		`max_steps = 0`:              "a whole number",
	} {
		_, err := toolrack.Open(t.Context(), toolrack.Options{Dir: testenv.Project(t, map[string]string{"toolrack.toml": "[assistant]\n" + settings})})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
