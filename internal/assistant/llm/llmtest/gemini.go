package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

func (x *exchange) readGemini() {
	body := x.body
	x.tooLong = "The input token count exceeds the maximum number of tokens allowed."
	x.bound = x.r.PathValue("method")
	x.need(strings.HasSuffix(x.bound, ":streamGenerateContent") && x.r.FormValue("alt") == "sse", "expected streamGenerateContent?alt=sse")
	x.only(body, "contents systemInstruction tools generationConfig")
	x.only(body.Get("generationConfig"), "maxOutputTokens temperature topP topK")
	x.need(body.Get("contents.0.role").Str == "user", "a function call must come after a user turn")
	x.request.Instructions = body.Get("systemInstruction.parts.0.text").Str
	for _, t := range body.Get("tools.0.functionDeclarations").Array() {
		x.only(t, "name description parametersJsonSchema")
		x.tool(t.Get("name"), t.Get("parametersJsonSchema"))
	}
	// Calls and results are paired by their order.
	calls, results := 0, 0
	for _, content := range body.Get("contents").Array() {
		role, first := content.Get("role").Str, true
		x.need((role == "user" || role == "model") && content.Get("parts.#").Int() > 0, "contents need a role and parts")
		if role == "model" {
			x.answered()
		}
		for _, part := range content.Get("parts").Array() {
			x.only(part, "text thought thoughtSignature functionCall functionResponse inlineData")
			if call := part.Get("functionCall"); call.Exists() {
				signature := part.Get("thoughtSignature").Str
				x.need(!first || x.issued[signature] == x.bound || signature == "skip_thought_signature_validator", "function call is missing a thought_signature")
				x.called(fmt.Sprint(calls), call.Get("name").Str, call.Get("args"))
				calls, first = calls+1, false
			} else if response := part.Get("functionResponse.response"); response.Exists() {
				x.need(response.IsObject(), "response: expected an object")
				x.result(fmt.Sprint(results), cmp.Or(response.Get("output").Str, response.Get("error").Str))
				results++
			} else if role == "user" && part.Get("text").Exists() {
				x.said(part.Get("text").Str)
			}
		}
	}
}

func (x *exchange) writeGemini() {
	chunk := func(part object) object {
		return object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}}
	}
	if x.answer.Thinking != "" {
		x.send(chunk(object{"text": x.answer.Thinking, "thought": true}))
	}
	x.speak(func(word string) object { return chunk(object{"text": word}) })
	reason := x.ending("STOP", "", "MAX_TOKENS")
	for i, call := range x.answer.Calls {
		arguments := json.RawMessage(cmp.Or(call.Arguments, "{}"))
		if !json.Valid(arguments) {
			reason = "MALFORMED_FUNCTION_CALL"
			break
		}
		part := object{"functionCall": object{"name": call.Name, "args": arguments}}
		if i == 0 {
			part["thoughtSignature"] = x.signature
		}
		x.send(chunk(part))
	}
	x.mishap(object{"error": object{"code": 503, "status": "UNAVAILABLE", "message": "Overloaded"}})
	input, output := x.usage()
	x.send(object{"candidates": []object{{"finishReason": reason}}, "usageMetadata": object{"promptTokenCount": input, "candidatesTokenCount": output}})
}
