package rest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/toolrack/toolrack/internal/assistant/chat"
)

// stalled is how long a client may leave the stream unread before its turn is stopped.
const stalled = 30 * time.Second

type chunk = map[string]any

// A uiStream writes a turn as the AI SDK's UI message stream.
type uiStream struct {
	w      http.ResponseWriter
	broken func()
	// open is the kind of the part that is being written, text or reasoning, and parts counts those so far.
	open   string
	parts  int
	inStep bool
}

func (s *uiStream) hear(event chat.Event) {
	control := http.NewResponseController(s.w)
	control.SetWriteDeadline(time.Now().Add(stalled)) //nolint:errcheck // A writer without deadlines still works.
	defer control.SetWriteDeadline(time.Time{})       //nolint:errcheck // As above.
	switch event.Kind {
	case chat.Started:
		header := s.w.Header()
		header.Set("Content-Type", "text/event-stream")
		header.Set("Cache-Control", "no-store")
		header.Set("X-Vercel-Ai-Ui-Message-Stream", "v1")
		header.Set("X-Accel-Buffering", "no")
		header.Set("Toolrack-Conversation", event.Conversation)
		s.send(chunk{"type": "start"})
	case chat.StepStarted:
		s.endStep()
		s.inStep = true
		s.send(chunk{"type": "start-step"})
	case chat.Said:
		s.delta("text", event.Text)
	case chat.Thought:
		s.delta("reasoning", event.Text)
	case chat.Retrying:
		s.send(chunk{"type": "data-retry", "data": event.Text, "transient": true})
	case chat.Called:
		// Before the first step come approved calls, which the client has already.
		if call := event.Call; s.inStep {
			s.endPart()
			s.send(chunk{"type": "tool-input-available", "toolCallId": call.ID, "toolName": call.Tool, "input": call.Input})
		}
	case chat.Settled:
		s.settle(event.Call)
	case chat.Ended:
		s.end(event)
	}
	control.Flush()
}

func (s *uiStream) settle(call *chat.Call) {
	switch call.State {
	case chat.Waiting:
		s.send(chunk{"type": "tool-approval-request", "toolCallId": call.ID, "approvalId": call.ID})
	case chat.Denied:
		s.send(chunk{"type": "tool-output-denied", "toolCallId": call.ID})
	case chat.Done:
		s.send(chunk{"type": "tool-output-available", "toolCallId": call.ID, "output": call.Result.Value})
		if extra := *call.Result; extra.Data != nil || extra.Attachments != nil || extra.Notices != nil {
			s.send(chunk{"type": "data-toolrack", "id": call.ID, "data": chunk{"data": extra.Data, "attachments": extra.Attachments, "notices": extra.Notices}})
		}
	default:
		s.send(chunk{"type": "tool-output-error", "toolCallId": call.ID, "errorText": call.Error})
	}
}

func (s *uiStream) end(event chat.Event) {
	s.endStep()
	finish := chunk{"type": "finish", "finishReason": "stop", "messageMetadata": chunk{"usage": event.Usage}}
	switch event.Reason {
	case chat.Paused:
		finish["finishReason"] = "tool-calls"
	case chat.OverBudget, chat.Stopped:
		// In a step of its own, so that a client does not take the calls before it for ones to send back.
		s.inStep = true
		s.send(chunk{"type": "start-step"})
		s.delta("text", event.Text)
		s.endStep()
		if finish["finishReason"] = "length"; event.Reason == chat.Stopped {
			finish["finishReason"] = "other"
		}
	case chat.Broken:
		s.send(chunk{"type": "error", "errorText": event.Text})
		finish["finishReason"] = "error"
	}
	s.send(finish)
	s.write([]byte("[DONE]"))
}

func (s *uiStream) delta(kind, text string) {
	if s.open != kind {
		s.endPart()
		s.open, s.parts = kind, s.parts+1
		s.send(chunk{"type": kind + "-start", "id": strconv.Itoa(s.parts)})
	}
	s.send(chunk{"type": kind + "-delta", "id": strconv.Itoa(s.parts), "delta": text})
}

func (s *uiStream) endPart() {
	if s.open != "" {
		s.send(chunk{"type": s.open + "-end", "id": strconv.Itoa(s.parts)})
	}
	s.open = ""
}

func (s *uiStream) endStep() {
	if s.endPart(); s.inStep {
		s.send(chunk{"type": "finish-step"})
	}
	s.inStep = false
}

func (s *uiStream) send(c chunk) {
	data, _ := json.Marshal(c) // inputs and results have been checked
	s.write(data)
}

func (s *uiStream) write(data []byte) {
	if _, err := fmt.Fprintf(s.w, "data: %s\n\n", data); err != nil {
		s.broken()
	}
}
