package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// A Model is a provider's model, with the way to reach it and its settings.
type Model struct {
	// Provider is anthropic, openai, google or compatible.
	Provider, ID string
	// BaseURL is the provider's own when it is empty.
	BaseURL, Key string
	// These are left to the provider when they are nil or zero.
	Temperature, TopP, FrequencyPenalty, PresencePenalty *float64
	TopK, MaxTokens                                      int
	// ContextTokens is how much the model may be sent, for a server that must be told. Zero is [LocalContext].
	ContextTokens int
}

// String gives the model's name as settings have it, and never its key.
func (m Model) String() string { return m.Provider + "/" + m.ID }

// A Provider is a service, or a kind of server, that runs models.
type Provider struct {
	Name, BaseURL string
	// Keys are the variables that may hold its key, and Address the one that may replace BaseURL.
	Keys    []string
	Address string
	Format  Format
}

// ProviderNamed returns a provider, and whether there is one of that name.
func ProviderNamed(name string) (Provider, bool) {
	switch name {
	case "anthropic":
		return Provider{name, "https://api.anthropic.com/v1", []string{"ANTHROPIC_API_KEY"}, "ANTHROPIC_BASE_URL", Anthropic}, true
	case "openai":
		return Provider{name, "https://api.openai.com/v1", []string{"OPENAI_API_KEY"}, "OPENAI_BASE_URL", OpenAIResponses}, true
	case "google":
		keys := []string{"GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"}
		return Provider{name, "https://generativelanguage.googleapis.com/v1beta", keys, "GOOGLE_GEMINI_BASE_URL", Gemini}, true
	case "compatible":
		return Provider{Name: name, Format: OpenAI}, true
	}
	return Provider{}, false
}

// Base completes a base URL, which may be empty. The providers' own SDKs take one without the API's version.
func (p Provider) Base(given string) string {
	given = strings.TrimRight(cmp.Or(given, p.BaseURL), "/")
	if strings.Count(given, "/") == 2 && p.BaseURL != "" {
		return given + "/" + path.Base(p.BaseURL)
	}
	return given
}

// A Request asks a model for its next message.
type Request struct {
	Instructions string
	Tools        []tool.Tool
	Messages     []Message
}

// A Message is what a person said, or one step of a model with the results of its calls.
// Since a call holds its result, no cut between messages can part the two.
type Message struct {
	FromModel bool   `json:"fromModel,omitempty"`
	Text      string `json:"text,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
	// Native is the message in its provider's form, with thinking and signatures. It goes back only while Binding holds.
	Native  []json.RawMessage `json:"native,omitempty"`
	Binding string            `json:"binding,omitempty"`
}

// A Call is a model's request to run a tool, and what it is handed in return.
type Call struct {
	// ID is the provider's, and may be empty.
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Arguments are as the model wrote them, which need not be JSON.
	Arguments string            `json:"arguments"`
	Result    string            `json:"result,omitempty"`
	Images    []tool.Attachment `json:"images,omitempty"`
	Failed    bool              `json:"failed,omitempty"`
	// Extra is the call's extra_content in Chat Completions, where Gemini puts its signature.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// object gives the arguments in a form that every provider takes back.
func (c Call) object() json.RawMessage {
	if text := strings.TrimSpace(c.Arguments); strings.HasPrefix(text, "{") && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return json.RawMessage("{}")
}

// A Reply is a model's message, and how it ended.
type Reply struct {
	Message
	Usage Usage
	// Cut says that the message reached the limit on output. Refused gives the provider's reason for withholding it.
	// With either, the message has no calls: they may lack arguments, or be only a part of what the model meant to do.
	Cut     bool
	Refused string
}

// Usage counts tokens.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
}

// A Listener hears a reply as it arrives. None of its fields may be nil.
type Listener struct {
	Text, Thinking func(string)
	// Retrying is called before each wait for another attempt.
	Retrying func(cause error, wait time.Duration)
}

// An Error is a failure that a provider reported.
type Error struct {
	// Status is the HTTP status, or the one that an error inside a stream stands for.
	Status  int
	Message string
	// RetryAfter is how long the provider asked to be left alone.
	RetryAfter time.Duration
	// final is set when the provider says that another attempt is of no use.
	final bool
}

func (e *Error) Error() string {
	return fmt.Sprintf("the provider answered %d: %s", e.Status, e.Message)
}

// TooLong reports whether the request did not fit the model. Providers say so only in words.
func (e *Error) TooLong() bool {
	message := strings.ToLower(e.Message)
	for _, words := range []string{"prompt is too long", "context window", "context length", "context_length", "context size", "context limit", "input token count"} {
		if strings.Contains(message, words) {
			return true
		}
	}
	return e.Status == 413
}
