package llm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/assistant/llm"
)

// ask has a provider answer with the given events, and returns the request that it was sent.
// It stops at the first failure, and says whether that would have been tried again.
func ask(t *testing.T, provider string, status int, events []string, earlier ...llm.Message) (reply llm.Reply, sent gjson.Result, outcome string) {
	t.Helper()
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		w.Header().Set("Content-Type", "text/event-stream")
		w.WriteHeader(status)
		for _, event := range events {
			if status == http.StatusOK {
				event = "data: " + event + "\n\n"
			}
			fmt.Fprint(w, event)
		}
	}))
	defer server.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	listener := llm.Listener{Text: func(string) {}, Thinking: func(string) {}, Retrying: func(cause error, _ time.Duration) {
		outcome = "again: " + cause.Error()
		stop()
	}}
	request := llm.Request{Instructions: "Help.", Messages: append([]llm.Message{{Text: "Hello"}}, earlier...)}
	reply, err := llm.Model{Provider: provider, ID: "m", BaseURL: server.URL + "/api"}.Stream(ctx, request, listener)
	if err == nil {
		outcome = fmt.Sprintf("%q calls=%d cut=%v refused=%s", reply.Text, len(reply.Calls), reply.Cut, reply.Refused)
	} else if outcome == "" {
		outcome = err.Error()
	}
	return reply, gjson.ParseBytes(<-bodies), outcome
}

func delta(members string) string { return `{"choices":[{"delta":{` + members + `}}]}` }
func finish(reason string) string { return `{"choices":[{"finish_reason":"` + reason + `"}]}` }

func TestHowRepliesEnd(t *testing.T) {
	const (
		whole, cut, refused = `"" calls=1 cut=false refused=`, `"" calls=0 cut=true refused=`, `"" calls=0 cut=false refused=`
		again, failed       = "again: the provider answered ", "the provider answered "
	)
	calls := map[string][]string{
		"compatible": {delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"wipe"}}]`)},
		"openai":     {`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"wipe"}}`},
		"google":     {`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"wipe"}}]}}]}`},
		"anthropic":  {`{"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"wipe","input":{}}}`, `{"type":"content_block_stop"}`},
	}
	claude := func(reason string) []string {
		return []string{`{"type":"message_delta","delta":{"stop_reason":"` + reason + `"}}`, `{"type":"message_stop"}`}
	}
	gemini := func(reason string) string { return `{"candidates":[{"finishReason":"` + reason + `"}]}` }
	for _, test := range []struct {
		provider string
		ending   []string
		want     string
	}{
		{"compatible", []string{finish("tool_calls")}, whole},
		{"compatible", []string{finish("length"), finish("stop")}, cut},
		{"compatible", []string{`{"choices":[{"finish_reason":"tool_calls","native_finish_reason":"MAX_TOKENS"}]}`}, cut},
		{"compatible", []string{finish("content_filter")}, refused + "content_filter"},
		{"compatible", []string{delta(`"refusal":"No."`), finish("stop")}, `"No." calls=0 cut=false refused=refusal`},
		{"compatible", []string{delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]},{"type":"text","text":"So"}]`), finish("stop")}, `"So" calls=1 cut=false refused=`},
		{"compatible", []string{finish("error")}, again + "502: the answer ended with the reason error"},
		{"compatible", []string{`{"choices":[{"finish_reason":"error","error":{"code":403,"message":"Barred"}}]}`}, failed + "403: Barred"},
		{"compatible", []string{`{"error":{"code":1234,"message":"Upstream","metadata":{"raw":"lost"}}}`}, again + "500: Upstream: lost"},
		{"compatible", []string{`{"error":"Odd"}`}, again + "500: Odd"},
		{"openai", []string{`{"type":"response.completed"}`}, whole},
		{"openai", []string{`{"type":"response.incomplete"}`}, cut},
		{"openai", []string{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`}, refused + "content_filter"},
		{"openai", []string{`{"type":"response.refusal.delta","delta":"No."}`, `{"type":"response.completed"}`}, `"No." calls=0 cut=false refused=refusal`},
		{"openai", []string{`{"type":"error","code":"insufficient_quota","message":"Pay"}`}, failed + "400: Pay"},
		{"anthropic", claude("tool_use"), whole},
		{"anthropic", claude("max_tokens"), cut},
		{"anthropic", claude("refusal"), refused + "refusal"},
		{"anthropic", []string{`{"type":"error","error":{"type":"timeout_error","message":"Slow"}}`}, again + "500: Slow"},
		{"anthropic", []string{`{"type":"error","error":{"type":"invalid_request_error","message":"Bad"}}`}, failed + "400: Bad"},
		{"google", []string{`{"promptFeedback":{"blockReason":"BLOCK_REASON_UNSPECIFIED"}}`, gemini("FINISH_REASON_UNSPECIFIED"), gemini("STOP")}, whole},
		{"google", []string{gemini("CONTINUATION")}, cut},
		{"google", []string{gemini("SAFETY")}, refused + "SAFETY"},
		{"google", []string{`{"promptFeedback":{"blockReason":"OTHER"}}`}, refused + "OTHER"},
	} {
		if _, _, got := ask(t, test.provider, http.StatusOK, slices.Concat(calls[test.provider], test.ending)); got != test.want {
			t.Errorf("%s %s:\n got %s\nwant %s", test.provider, test.ending, got, test.want)
		}
	}
}

func TestAGatewaysErrorHasItsProvidersWords(t *testing.T) {
	for _, body := range []string{
		`{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"no signature\"}}"}}}`,
		`{"error":{"message":"Provider returned error","metadata":{"raw":{"error":{"message":"no signature"}}}}}`,
		`[{"error":{"message":"no signature"}}]`,
	} {
		if _, _, got := ask(t, "compatible", http.StatusBadRequest, []string{body}); !strings.HasSuffix(got, ": no signature") {
			t.Errorf("%s: got %s", body, got)
		}
	}
}

func TestAGatewayGetsItsReasoningBack(t *testing.T) {
	id := "tool.with/a-long-id-" + strings.Repeat("x", 40)
	reply, _, _ := ask(t, "compatible", http.StatusOK, []string{
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"One ","signature":""}]`),
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"two"},{"type":"reasoning.text","index":0,"signature":"s"}]`),
		delta(`"reasoning_details":[{"type":"reasoning.encrypted","id":"` + id + `","data":"d"}]`),
		delta(`"tool_calls":[{"index":0,"id":"` + id + `","function":{"name":"look"},"extra_content":{"google":{"thought_signature":"g"}}}]`),
		finish("tool_calls"),
	})
	var stored llm.Message
	if text, err := json.Marshal(reply.Message); err != nil || json.Unmarshal(text, &stored) != nil {
		t.Fatal("the message cannot be stored", err)
	}
	_, sent, _ := ask(t, "compatible", http.StatusOK, []string{finish("stop")}, stored)
	want := `{"content":"","reasoning_details":[{"index":0,"signature":"s","text":"One two","type":"reasoning.text"},` +
		`{"data":"d","id":"` + id + `","type":"reasoning.encrypted"}],"role":"assistant",` +
		`"tool_calls":[{"extra_content":{"google":{"thought_signature":"g"}},"function":{"arguments":"{}","name":"look"},"id":"` + id + `","type":"function"}]}`
	if got := sent.Get("messages.2").Raw; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}

	stored.Binding = "compatible/another"
	if _, sent, _ = ask(t, "compatible", http.StatusOK, []string{finish("stop")}, stored); strings.Contains(sent.Raw, "signature") {
		t.Errorf("another model's reasoning was sent: %s", sent.Raw)
	}
}

func TestAnthropicIsAskedToCache(t *testing.T) {
	step := llm.Message{FromModel: true, Calls: []llm.Call{{ID: "a", Name: "look", Result: "1"}, {ID: "b", Name: "look", Result: "2"}}}
	for end, earlier := range map[string][]llm.Message{"messages.0.content.0": nil, "messages.2.content.1": {step}} {
		_, sent, _ := ask(t, "anthropic", http.StatusOK, []string{`{"type":"message_stop"}`}, earlier...)
		if sent.Get("system.0.cache_control.type").Str != "ephemeral" || sent.Get(end+".cache_control.type").Str != "ephemeral" ||
			strings.Count(sent.Raw, "cache_control") != 2 {
			t.Errorf("want marks on the instructions and on %s: %s", end, sent.Raw)
		}
	}
}
