package servers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// longestCause bounds what a failure repeats of a server's own words.
const longestCause = 4 << 10

// bounded holds a tool of any kind of server to its time limit, and keeps it out of a replay that it would not respect.
func (m *mount) bounded(run tool.Func, limits config.Limits) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		if !m.replays && replay.Playing(ctx) {
			return tool.Result{}, tool.Errorf(tool.Unavailable, "%s has not run: the effects of the server %s cannot be held back in a replay", call.Tool, m.spec.Server.Name)
		}
		limits := limits.In(ctx)
		limited, cancel := withTimeout(ctx, limits.Timeout)
		defer cancel()
		result, err := run(context.WithValue(limited, limitsKey{}, limits), call)
		if err != nil && ctx.Err() == nil && limited.Err() != nil {
			err = tool.Errorf(tool.Timeout, "%s passed its timeout of %v: the server %s did not answer", call.Tool, limits.Timeout, m.spec.Server.Name)
		}
		return result, err
	}
}

// call sends a call, once. name is the server's own for the tool.
func (m *mount) call(ctx context.Context, name string, call tool.Call) (tool.Result, error) {
	var answer *mcp.CallToolResult
	err := m.forward(ctx, call, func(ctx context.Context, session *mcp.ClientSession, r round) (_ *needs, err error) {
		params := &mcp.CallToolParams{Name: name, Arguments: call.Input, Meta: r.meta, InputResponses: r.replies, RequestState: r.state}
		if answer, err = session.CallTool(ctx, params); err != nil {
			return nil, err
		}
		return needsOf(answer, answer.InputRequests, answer.RequestState), nil
	})
	if err != nil {
		return tool.Result{}, err
	}
	return m.result(answer)
}

// request runs do with the caller's session. Its error is a [*tool.Error] about subject, fit for a caller.
func (m *mount) request(ctx context.Context, subject string, do exchange) error {
	return m.use(ctx, subject, func(c *client) error {
		if err := c.use(ctx, do); err != nil {
			return m.failed(ctx, subject, err)
		}
		c.answered()
		return nil
	})
}

// codeRejected is the SDK's code for a request that its transport could not deliver. No server sent it.
const codeRejected = -32005

func (m *mount) failed(ctx context.Context, subject string, err error) *tool.Error {
	server := m.spec.Server.Name
	if denial, ok := errors.AsType[*guard.Denial](err); ok {
		return &tool.Error{Code: tool.Denied, Message: m.redact(denial.Message(subject)), Grant: denial.Grant}
	}
	if unsent, ok := errors.AsType[notStarted](err); ok {
		failure := tool.Errorf(tool.Unavailable, "%s has not started, because the server %s is not available: %s", subject, server, m.explain(unsent.error))
		failure.RetryAfter = unsent.retryAfter
		if refused, ok := errors.AsType[httpRefusal](err); ok {
			failure.Cause = refused
		}
		return failure
	}
	if own, ok := errors.AsType[*tool.Error](err); ok {
		failure := *own // other calls may have ended with the same one
		failure.Message = m.redact(failure.Message)
		return &failure
	}
	if ctx.Err() != nil {
		return &tool.Error{Code: tool.Unavailable, Message: subject + " was cancelled, and may have had effects", Cause: ctx.Err()}
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code != codeRejected && !errors.Is(err, mcp.ErrConnectionClosed) {
		code := tool.ToolError
		if refusal.Code == jsonrpc.CodeInvalidParams {
			code = tool.InvalidInput
		}
		return &tool.Error{Code: code, Message: m.redact(refusal.Message)}
	}
	return tool.Errorf(tool.Unavailable, "the server %s failed while %s was running, so the call may have had effects. It was not sent again: %s",
		server, subject, m.explain(err))
}

// explain words what went wrong with the server for a caller or a log.
func (m *mount) explain(err error) string {
	if denial, ok := errors.AsType[*guard.Denial](err); ok {
		return m.redact(denial.Message("it"))
	}
	text := err.Error()
	if before, ended := strings.CutSuffix(text, io.EOF.Error()); ended && errors.Is(err, io.EOF) {
		text = before + "it ended without an answer"
	}
	return truncate.Bytes(m.redact(text), longestCause, "…")
}

// result takes an MCP result apart, as the runtime does with one that a tool returns.
func (m *mount) result(answer *mcp.CallToolResult) (result tool.Result, err error) {
	var texts []string
	attach := func(uri, mediaType string, data []byte) {
		result.Attachments = append(result.Attachments, tool.Attachment{URI: m.redact(uri), MediaType: m.redact(mediaType), Data: m.guard.Redact(data)})
	}
	for _, block := range answer.Content {
		switch block := block.(type) {
		case *mcp.TextContent:
			texts = append(texts, block.Text)
		case *mcp.ResourceLink:
			texts = append(texts, block.URI)
		case *mcp.ImageContent:
			attach("", block.MIMEType, block.Data)
		case *mcp.AudioContent:
			attach("", block.MIMEType, block.Data)
		case *mcp.EmbeddedResource:
			if r := block.Resource; r != nil && r.Blob != nil {
				attach(r.URI, r.MIMEType, r.Blob)
			} else if r != nil {
				attach(r.URI, r.MIMEType, []byte(r.Text))
			}
		}
	}
	text := m.redact(strings.Join(texts, "\n"))
	if answer.IsError {
		return tool.Result{}, &tool.Error{Code: tool.ToolError, Message: cmp.Or(text, "the tool reported an error")}
	}
	if text == "" && answer.StructuredContent == nil {
		// Providers refuse an empty text beside an image.
		for _, file := range result.Attachments {
			text = strings.TrimPrefix(fmt.Sprintf("%s\n[%s, %d bytes]", text, cmp.Or(file.URI, file.MediaType), len(file.Data)), "\n")
		}
	}
	result.Value = encode(text)
	if answer.StructuredContent != nil {
		structured := m.guard.Redact(encode(answer.StructuredContent))
		if text != "" && !sameJSON(text, structured) {
			result.ForModel = result.Value
		}
		result.Value = structured
	}
	result.Blocks = m.blocks(answer.Content)
	if dropReserved(answer.Meta); len(answer.Meta) > 0 {
		result.Data = m.guard.Redact(encode(answer.Meta))
	}
	return result, nil
}

// encode writes a value that came as JSON, and leaves < and & as they are.
func encode(value any) json.RawMessage {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return json.RawMessage(strings.TrimSuffix(text.String(), "\n"))
}

// sameJSON says whether text is only a copy of a structured result, which [encode] wrote.
func sameJSON(text string, structured json.RawMessage) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	return decoder.Decode(&value) == nil && !decoder.More() && string(encode(value)) == string(structured)
}
