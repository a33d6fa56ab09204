package tool

import "encoding/json"

// A Result is what a call gave.
type Result struct {
	// ID names the call.
	ID string `json:"id"`
	// Value is the result as JSON. It is nil when the tool returned nothing.
	Value json.RawMessage `json:"result"`
	// Data is for the application, and is never shown to a model.
	Data json.RawMessage `json:"data,omitempty"`
	// Attachments are the images and other files that go with the result, to a model too.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Notices report denials that the tool caught.
	Notices []string `json:"notices,omitempty"`
	// ForModel, when set, is the JSON value that a model is handed in place of Value.
	ForModel json.RawMessage `json:"-"`
	// Blocks, when set, are the `content` that a mounted server answered with, of which the other fields are a plainer form.
	// An MCP client gets them as they are if the result is within its limit, and gets Data as the result's `_meta`.
	Blocks json.RawMessage `json:"-"`
}

// An Attachment is a file that a tool returned.
type Attachment struct {
	Name string `json:"name,omitempty"`
	// URI is where the file came from, if the tool says.
	URI string `json:"uri,omitempty"`
	// MediaType is told from the first bytes when a tool leaves it empty.
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// Text returns a string result as it is, and any other as JSON.
func (r Result) Text() string {
	var text string
	if len(r.Value) > 0 && r.Value[0] == '"' && json.Unmarshal(r.Value, &text) == nil {
		return text
	}
	return string(r.Value)
}
