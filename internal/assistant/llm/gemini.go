package llm

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// unsigned is what Gemini takes in place of the signature of a call that another model made.
const unsigned = "skip_thought_signature_validator"

// gemini writes a request of streamGenerateContent. The model's parts go back as they came, each with its thoughtSignature.
func (m Model) gemini(request Request) exchange {
	var contents []object
	for _, message := range request.Messages {
		var parts, results, images []object
		if message.Text != "" {
			parts = append(parts, object{"text": message.Text})
		}
		if !message.FromModel {
			contents = append(contents, object{"role": "user", "parts": parts})
			continue
		}
		native := message.Native != nil && message.Binding == m.String()
		for _, call := range message.Calls {
			parts = append(parts, object{"functionCall": object{"name": call.Name, "args": call.object()}, "thoughtSignature": unsigned})
			response := object{"name": call.Name, "response": object{"output": call.Result}}
			if call.Failed {
				response["response"] = object{"error": call.Result}
			}
			for _, part := range message.Native {
				if native && gjson.GetBytes(part, "functionCall.id").Str == call.ID {
					response["id"] = call.ID
				}
			}
			results = append(results, object{"functionResponse": response})
			for _, image := range call.Images {
				if image.MediaType != "image/gif" {
					images = append(images, object{"inlineData": object{"mimeType": image.MediaType, "data": image.Data}})
				}
			}
		}
		if native {
			contents = append(contents, object{"role": "model", "parts": message.Native})
		} else {
			contents = append(contents, object{"role": "model", "parts": parts})
		}
		if results != nil {
			contents = append(contents, object{"role": "user", "parts": append(results, images...)})
		}
	}
	settings := object{}
	setGiven(settings, object{"maxOutputTokens": m.MaxTokens, "temperature": m.Temperature, "topP": m.TopP, "topK": m.TopK})
	return exchange{
		path:    "/models/" + url.PathEscape(strings.TrimPrefix(m.ID, "models/")) + ":streamGenerateContent?alt=sse",
		header:  map[string]string{"X-Goog-Api-Key": m.Key},
		body:    object{"systemInstruction": object{"parts": []object{{"text": request.Instructions}}}, "contents": contents, "generationConfig": settings},
		binding: m.String(),
		reader:  func(reply *Reply, listener Listener) reader { return &geminiReader{reply: reply, listener: listener} },
	}
}

type geminiReader struct {
	reply    *Reply
	listener Listener
	ended    bool
}

func (r *geminiReader) event(event gjson.Result) error {
	if usage := event.Get("usageMetadata"); usage.IsObject() {
		r.reply.Usage = usageOf(usage, "promptTokenCount", "candidatesTokenCount")
		r.reply.Usage.Output += int(usage.Get("thoughtsTokenCount").Int())
	}
	for _, part := range event.Get("candidates.0.content.parts").Array() {
		call, text := part.Get("functionCall"), part.Get("text").Str
		switch {
		case call.Exists():
			r.reply.Calls = append(r.reply.Calls, Call{ID: call.Get("id").Str, Name: call.Get("name").Str, Arguments: call.Get("args").Raw})
		case text == "" && !part.Get("thoughtSignature").Exists():
			continue
		case part.Get("thought").Bool():
			r.listener.Thinking(text)
		default:
			r.listener.Text(text)
		}
		r.reply.Native = append(r.reply.Native, json.RawMessage(part.Raw))
	}
	if reason := event.Get("promptFeedback.blockReason").Str; reason != "" && !strings.HasSuffix(reason, "_UNSPECIFIED") {
		r.ended, r.reply.Refused = true, reason
	}
	switch reason := event.Get("candidates.0.finishReason").Str; reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP":
		r.ended = true
	case "MAX_TOKENS", "CONTINUATION":
		r.ended, r.reply.Cut = true, true
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "MALFORMED_RESPONSE":
		// Gemini keeps such a call to itself, so there is nothing to answer. Another attempt often succeeds.
		return &Error{Status: 502, Message: "the model wrote a malformed call or answer"}
	default:
		r.ended, r.reply.Refused = true, reason
	}
	return nil
}

func (r *geminiReader) finish() bool { return r.ended }
