package chat

import (
	"slices"

	"github.com/toolrack/toolrack/internal/assistant/llm"
	"github.com/toolrack/toolrack/internal/truncate"
)

const (
	// bytesPerToken errs low, since JSON and most scripts take more tokens than English does.
	bytesPerToken = 3
	imageTokens   = 1600
	// framingTokens is what a provider puts around each message, call and result.
	framingTokens = 16
	// leastRoom is what the messages get however much the tools take.
	leastRoom = 256
	cutNote   = "\n[The rest was left out, to fit the model's context.]"
)

// tokens estimates the size of messages.
func tokens(messages ...llm.Message) (count int) {
	for _, m := range messages {
		size, native := len(m.Text), 0
		for _, block := range m.Native {
			native += len(block)
		}
		for _, call := range m.Calls {
			size += len(call.Name) + len(call.Arguments)
			count += 2*framingTokens + len(call.Result)/bytesPerToken + len(call.Images)*imageTokens
		}
		count += framingTokens + max(size, native)/bytesPerToken
	}
	return count
}

// overhead estimates what a request takes beside its messages.
func overhead(request llm.Request) int {
	size := len(request.Instructions)
	for _, t := range request.Tools {
		size += len(t.Name) + len(t.Description) + len(t.InputSchema)
	}
	return size / bytesPerToken
}

// fit brings messages within room, and says how many it dropped from the start. The oldest exchanges go first, whole.
// They go well below room, so that the start stays the same for many turns: providers cache it, and bind thinking to it.
// If the newest exchange is too long by itself, its longest results are cut.
func fit(messages []llm.Message, room int) (fitted []llm.Message, dropped int) {
	size := tokens(messages...)
	if size <= room {
		return messages, 0
	}
	for i := 1; i < len(messages) && size > room*2/3; i++ {
		if !messages[i].FromModel {
			size -= tokens(messages[dropped:i]...)
			dropped = i
		}
	}
	fitted = messages[dropped:]
	for most := room * bytesPerToken; tokens(fitted...) > room && most > len(cutNote); most = most * 3 / 4 {
		fitted = cutResults(messages[dropped:], most)
	}
	return fitted, dropped
}

// cutResults returns a copy of messages in which no result takes more than about most bytes.
func cutResults(messages []llm.Message, most int) []llm.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Calls = slices.Clone(messages[i].Calls)
		for j := range messages[i].Calls {
			call := &messages[i].Calls[j]
			if len(call.Result)+len(call.Images)*imageTokens*bytesPerToken > most {
				call.Result, call.Images = truncate.Bytes(call.Result, most, "")+cutNote, nil
			}
		}
	}
	return messages
}
