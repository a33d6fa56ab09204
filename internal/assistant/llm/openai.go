package llm

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// responses writes a request of OpenAI's Responses API. Nothing is stored there, so reasoning comes and goes back encrypted.
func (m Model) responses(request Request) exchange {
	var input []any
	for _, message := range request.Messages {
		switch {
		case !message.FromModel:
			input = append(input, object{"role": "user", "content": message.Text})
		case message.Native != nil && message.Binding == m.String():
			for _, item := range message.Native {
				input = append(input, item)
			}
		default:
			if message.Text != "" {
				input = append(input, object{"role": "assistant", "content": message.Text})
			}
			for _, call := range message.Calls {
				input = append(input, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": string(call.object())})
			}
		}
		for _, call := range message.Calls {
			var output any = call.Result
			if call.Images != nil {
				parts := []object{{"type": "input_text", "text": call.Result}}
				for _, image := range call.Images {
					parts = append(parts, object{"type": "input_image", "image_url": dataURL(image)})
				}
				output = parts
			}
			input = append(input, object{"type": "function_call_output", "call_id": call.ID, "output": output})
		}
	}
	body := object{"model": m.ID, "stream": true, "store": false, "instructions": request.Instructions, "input": input}
	setGiven(body, object{"max_output_tokens": m.MaxTokens})
	// Each kind of model refuses the other's settings.
	if reasons(m.ID) {
		body["include"] = []string{"reasoning.encrypted_content"}
	} else {
		setGiven(body, object{"temperature": m.Temperature, "top_p": m.TopP})
	}
	return exchange{
		path: "/responses", header: m.bearer(), body: body, binding: m.String(),
		reader: func(reply *Reply, listener Listener) reader {
			return &responsesReader{reply: reply, listener: listener}
		},
	}
}

// reasons reports whether one of OpenAI's models is a reasoning model.
func reasons(id string) bool {
	id = strings.TrimPrefix(id, "ft:")
	return !strings.HasPrefix(id, "gpt-3") && !strings.HasPrefix(id, "gpt-4") && !strings.Contains(id, "chat")
}

type responsesReader struct {
	reply    *Reply
	listener Listener
	ended    bool
}

func (r *responsesReader) event(event gjson.Result) error {
	switch event.Get("type").Str {
	case "response.output_text.delta":
		r.listener.Text(event.Get("delta").Str)
	case "response.refusal.delta":
		r.listener.Text(event.Get("delta").Str)
		r.reply.Refused = "refusal"
	case "response.reasoning_summary_text.delta":
		r.listener.Thinking(event.Get("delta").Str)
	case "response.output_item.done":
		item := event.Get("item")
		kind := item.Get("type").Str
		r.reply.Cut = r.reply.Cut || item.Get("status").Str == "incomplete"
		if kind == "function_call" {
			call := Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: item.Get("arguments").Str}
			r.reply.Calls = append(r.reply.Calls, call)
			native, err := json.Marshal(object{"type": kind, "id": item.Get("id").Str, "call_id": call.ID, "name": call.validName(), "arguments": call.Arguments})
			r.reply.Native = append(r.reply.Native, native)
			return err
		}
		// Reasoning without its content would be looked up by its id, and not found.
		if kind != "reasoning" || item.Get("encrypted_content").Str != "" {
			r.reply.Native = append(r.reply.Native, json.RawMessage(item.Raw))
		}
	case "response.completed", "response.incomplete":
		r.ended = true
		r.reply.Usage = usageOf(event.Get("response.usage"), "input_tokens", "output_tokens")
		if reason := event.Get("response.incomplete_details.reason").Str; reason == "content_filter" {
			r.reply.Refused = reason
		} else if reason != "" || event.Get("type").Str == "response.incomplete" || event.Get("response.status").Str == "incomplete" {
			r.reply.Cut = true
		}
	case "response.failed":
		return streamError(event.Get("response.error"))
	case "error":
		return streamError(event)
	}
	return nil
}

func (r *responsesReader) finish() bool { return r.ended }

func usageOf(usage gjson.Result, input, output string) Usage {
	return Usage{int(usage.Get(input).Int()), int(usage.Get(output).Int())}
}
