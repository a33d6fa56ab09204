// Package llm speaks to the model providers, and knows what each of them refuses.
package llm

import (
	"encoding/json"
	"regexp"

	"github.com/toolrack/toolrack/tool"
)

// A Format is the way in which one API takes tools.
type Format string

// The formats. OpenAI is that of Chat Completions, which local servers speak too.
const (
	OpenAI          Format = "openai"
	OpenAIResponses Format = "openai-responses"
	Anthropic       Format = "anthropic"
	Gemini          Format = "gemini"
)

// Formats gives the name of every format.
func Formats() []string {
	return []string{string(OpenAI), string(OpenAIResponses), string(Anthropic), string(Gemini)}
}

// A definition has the fields of every format, of which each sets its own.
type definition struct {
	Type         string          `json:"type,omitempty"`
	Name         string          `json:"name,omitempty"`
	Description  string          `json:"description,omitempty"`
	Parameters   json.RawMessage `json:"parameters,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema,omitempty"`
	JSONSchema   json.RawMessage `json:"parametersJsonSchema,omitempty"`
	Strict       *bool           `json:"strict,omitempty"`
	Function     *definition     `json:"function,omitempty"`
	Declarations []definition    `json:"functionDeclarations,omitempty"`
}

// Definitions gives the value of a request's "tools", ready to be encoded. The tools are as they are listed.
func Definitions(format Format, tools []tool.Tool) any {
	definitions := make([]definition, len(tools))
	for i, t := range tools {
		d := definition{Name: t.Name, Description: t.Description}
		// OpenAI's strict mode refuses every optional field.
		switch format {
		case OpenAI:
			d.Parameters, d.Strict = t.InputSchema, new(false)
			d = definition{Type: "function", Function: new(d)}
		case OpenAIResponses:
			d.Type, d.Parameters, d.Strict = "function", t.InputSchema, new(false)
		case Anthropic:
			d.InputSchema = t.InputSchema
		case Gemini:
			d.JSONSchema = t.InputSchema
		}
		definitions[i] = d
	}
	if format == Gemini && len(tools) > 0 {
		return []definition{{Declarations: definitions}}
	}
	return definitions
}

// EstimateTokens says about how many tokens the tools' definitions are. It cuts them as tokenizers first do:
// into words, short runs of digits, and runs of punctuation.
func EstimateTokens(tools []tool.Tool) int {
	if len(tools) == 0 {
		return 0
	}
	text, _ := json.Marshal(Definitions(Anthropic, tools)) // listed schemas are JSON
	pieces := regexp.MustCompile(`[ _]?[A-Z]?[a-z]{1,10}| ?[A-Z]{1,4}|[0-9]{1,3}|[[:punct:]]{1,4}|\p{Han}| ?\pL{1,3}|\S`)
	return len(pieces.FindAllIndex(text, -1))
}
