package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// LocalContext is how many tokens suit the small models that people run themselves.
	LocalContext = 16_000
	// ollamaAnswerTokens is the room that is kept for the answer where settings give no limit.
	ollamaAnswerTokens = 4096

	greetingTimeout = 3 * time.Second
	greetAgainAfter = time.Minute
)

// notOllama holds, for each address, when it last turned out to be another server.
var notOllama sync.Map

// ollamaRoot returns the address of Ollama's own API, if that is the server at base. Its imitations of other APIs cannot
// set the context, which may be just 4,096 tokens, and they drop what does not fit without a word.
func (m Model) ollamaRoot(ctx context.Context, base string) (root string, found bool) {
	root, versioned := strings.CutSuffix(base, "/v1")
	if at, known := notOllama.Load(root); m.BaseURL == "" || !versioned || known && time.Since(at.(time.Time)) < greetAgainAfter {
		return "", false
	}
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	response, err := send(ctx, http.MethodGet, root+"/", m.bearer(), nil)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	greeting, err := io.ReadAll(io.LimitReader(response.Body, 64))
	found = string(greeting) == "Ollama is running"
	if !found && err == nil && response.StatusCode < http.StatusInternalServerError {
		notOllama.Store(root, time.Now())
	}
	return root, found
}

// ollama writes a request of Ollama's own API, which is told to refuse what does not fit.
func (m Model) ollama(request Request) exchange {
	binding := "ollama " + m.ID
	messages := []object{{"role": "system", "content": request.Instructions}}
	for _, message := range request.Messages {
		wire := object{"role": "user", "content": message.Text}
		if messages = append(messages, wire); !message.FromModel {
			continue
		}
		var calls []object
		for _, call := range message.Calls {
			calls = append(calls, object{"id": call.ID, "function": object{"name": call.Name, "arguments": call.object()}})
			messages = append(messages, object{"role": "tool", "tool_call_id": call.ID, "tool_name": call.Name, "content": call.textResult()})
		}
		wire["role"], wire["tool_calls"] = "assistant", calls
		if message.Native != nil && message.Binding == binding {
			wire["thinking"] = message.Native[0]
		}
	}
	// Ollama loads the model again whenever num_ctx changes, so that depends on the settings alone.
	options := object{"num_ctx": cmp.Or(m.ContextTokens, LocalContext) + cmp.Or(m.MaxTokens, ollamaAnswerTokens)}
	setGiven(options, object{
		"num_predict": m.MaxTokens, "temperature": m.Temperature, "top_p": m.TopP, "top_k": m.TopK,
		"frequency_penalty": m.FrequencyPenalty, "presence_penalty": m.PresencePenalty,
	})
	return exchange{
		path: "/api/chat", header: m.bearer(), binding: binding, jsonLines: true,
		body:   object{"model": m.ID, "stream": true, "truncate": false, "shift": false, "options": options, "messages": messages},
		reader: func(reply *Reply, listener Listener) reader { return &ollamaReader{reply: reply, listener: listener} },
	}
}

type ollamaReader struct {
	reply    *Reply
	listener Listener
	thinking strings.Builder
	ended    bool
}

func (r *ollamaReader) event(event gjson.Result) error {
	message := event.Get("message")
	r.thinking.WriteString(message.Get("thinking").Str)
	r.listener.Thinking(message.Get("thinking").Str)
	r.listener.Text(message.Get("content").Str)
	for _, call := range message.Get("tool_calls").Array() {
		r.reply.Calls = append(r.reply.Calls, Call{ID: call.Get("id").Str, Name: call.Get("function.name").Str, Arguments: call.Get("function.arguments").Raw})
	}
	if event.Get("done").Bool() {
		r.ended, r.reply.Cut = true, event.Get("done_reason").Str == "length"
		r.reply.Usage = usageOf(event, "prompt_eval_count", "eval_count")
	}
	return nil
}

func (r *ollamaReader) finish() bool {
	if r.thinking.Len() > 0 && r.reply.Calls != nil {
		native, _ := json.Marshal(r.thinking.String()) // a string always encodes
		r.reply.Native = []json.RawMessage{native}
	}
	return r.ended
}
