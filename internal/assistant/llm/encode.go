package llm

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/tool"
)

// encode writes the request for the server that is at the model's address, and says where to send it.
func (m Model) encode(ctx context.Context, request Request) (x exchange, address string) {
	provider, _ := ProviderNamed(m.Provider)
	base, format := provider.Base(m.BaseURL), provider.Format
	request.Messages = m.portable(request.Messages)
	switch root, isOllama := m.ollamaRoot(ctx, base); {
	case isOllama:
		x, base, format = m.ollama(request), root, OpenAI
	case format == Anthropic:
		x = m.anthropic(request)
	case format == OpenAIResponses:
		x = m.responses(request)
	case format == Gemini:
		x = m.gemini(request)
	default:
		x = m.completions(request)
	}
	if len(request.Tools) > 0 {
		x.body["tools"] = Definitions(format, request.Tools)
	}
	return x, base + x.path
}

// portable makes messages fit for any provider, whichever wrote them: none is blank, a person never speaks
// twice in a row, and each call has a valid name and an id of its own.
func (m Model) portable(messages []Message) []Message {
	var kept []Message
	seen := map[string]bool{}
	for _, message := range messages {
		if strings.TrimSpace(message.Text) == "" {
			if message.Text = ""; len(message.Calls) == 0 {
				continue
			}
		}
		if last := len(kept) - 1; last >= 0 && !message.FromModel && !kept[last].FromModel {
			kept[last].Text += "\n\n" + message.Text
			continue
		}
		message.Calls = slices.Clone(message.Calls)
		// A gateway's reasoning refers to its own ids, and some keep a signature in the id itself.
		ownIDs := m.Provider == "compatible" && message.Binding == m.String()
		for i := range message.Calls {
			call := &message.Calls[i]
			if call.ID == "" || seen[call.ID] || !ownIDs && (len(call.ID) > 40 || strings.ContainsFunc(call.ID, notInID)) {
				call.ID = fmt.Sprintf("call%05d", len(seen))
				// These two have the id in their native forms.
				if m.Provider == "anthropic" || m.Provider == "openai" {
					message.Native = nil
				}
			}
			seen[call.ID] = true
			// Gemini signs the very part that has the name. The others' native forms have a valid one already.
			if call.validName() != call.Name && m.Provider == "google" {
				message.Native = nil
			}
			call.Name = call.validName()
		}
		kept = append(kept, message)
	}
	return kept
}

// validName gives a name that every provider takes back, even where the model made one up.
func (c Call) validName() string { return tool.ListedName(cmp.Or(c.Name, "unnamed")) }

func notInID(r rune) bool {
	return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// setGiven adds those of the values that are not zero or nil.
func setGiven(to, values object) {
	for name, value := range values {
		if value != 0 && value != (*float64)(nil) {
			to[name] = value
		}
	}
}

func dataURL(file tool.Attachment) string {
	return "data:" + file.MediaType + ";base64," + base64.StdEncoding.EncodeToString(file.Data)
}

func (m Model) bearer() map[string]string {
	if m.Key == "" {
		return nil
	}
	return map[string]string{"Authorization": "Bearer " + m.Key}
}
