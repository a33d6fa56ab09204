package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/duration"
)

const (
	maxAttempts = 5
	// longestWait is the most that a person is kept waiting because a provider asks for it.
	longestWait = time.Minute
	// silence is how long a provider may send nothing. A local server can take minutes to read a long prompt.
	silence       = 5 * time.Minute
	maxReplyBytes = 64 << 20
)

type object = map[string]any

// An exchange is one request in a provider's format.
type exchange struct {
	path   string
	header map[string]string
	body   object
	// binding is what the reply's native form will be good for.
	binding string
	// jsonLines says that each line of the stream is an event. Otherwise they are server-sent events.
	jsonLines bool
	// reader starts on a stream.
	reader func(*Reply, Listener) reader
}

// A reader builds a reply from the events of a stream.
type reader interface {
	event(gjson.Result) error
	// finish completes the reply, and reports whether the provider had said that it was whole.
	finish() bool
}

// Stream asks the model for its next message. It tries again after 429, 5xx and a broken connection,
// unless the listener has already heard a part of the answer.
func (m Model) Stream(ctx context.Context, request Request, listener Listener) (Reply, error) {
	for attempt := 1; ; attempt++ {
		x, address := m.encode(ctx, request)
		body, err := json.Marshal(x.body)
		if err != nil {
			return Reply{}, err
		}
		reply, text := Reply{Message: Message{FromModel: true, Binding: x.binding}}, new(strings.Builder)
		err = m.post(ctx, address, x, body, x.reader(&reply, listener.collecting(text)))
		reply.Text = text.String()
		if reply.Cut || reply.Refused != "" {
			reply.Calls, reply.Native = nil, nil
		}
		if err == nil {
			return reply, nil
		}
		wait, again := retryAfter(err, attempt)
		if !again || reply.Text != "" || ctx.Err() != nil {
			return Reply{}, err
		}
		listener.Retrying(err, wait)
		select {
		case <-ctx.Done():
			return Reply{}, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// collecting returns a listener that passes over empty pieces, and also writes the answer to text.
func (l Listener) collecting(text *strings.Builder) Listener {
	return Listener{
		Text: func(piece string) {
			if text.WriteString(piece); piece != "" {
				l.Text(piece)
			}
		},
		Thinking: func(piece string) {
			if piece != "" {
				l.Thinking(piece)
			}
		},
	}
}

func retryAfter(err error, attempt int) (wait time.Duration, again bool) {
	wait = (250*time.Millisecond + rand.N(100*time.Millisecond)) << attempt
	failure, answered := errors.AsType[*Error](err)
	if !answered {
		return wait, attempt < 3 && !errors.Is(err, errSilent)
	}
	passing := failure.Status == http.StatusTooManyRequests || failure.Status == http.StatusRequestTimeout || failure.Status >= 500 && !failure.TooLong()
	return cmp.Or(failure.RetryAfter, wait), passing && !failure.final && attempt < maxAttempts
}

var errSilent = errors.New("the provider sent nothing for five minutes")

func (m Model) post(ctx context.Context, address string, x exchange, body []byte, r reader) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(silence, func() { cancel(errSilent) })
	defer func() {
		watchdog.Stop()
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		// Some servers repeat a key that they refuse.
		if failure, ok := errors.AsType[*Error](err); ok && m.Key != "" {
			failure.Message = strings.ReplaceAll(failure.Message, m.Key, "[redacted]")
		}
	}()
	response, err := send(ctx, http.MethodPost, address, x.header, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || !x.jsonLines && !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return refusal(response)
	}
	return readEvents(io.LimitReader(response.Body, maxReplyBytes), x.jsonLines, r, func() { watchdog.Reset(silence) })
}

func send(ctx context.Context, method, address string, header map[string]string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "text/event-stream")
	}
	for name, value := range header {
		request.Header.Set(name, value)
	}
	// A redirect would carry the key to another host.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return client.Do(request)
}

func readEvents(stream io.Reader, jsonLines bool, r reader, alive func()) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxReplyBytes)
	var data []byte
	for lines.Scan() {
		alive()
		if piece, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok || jsonLines {
			data = append(append(data, piece...), '\n')
		}
		if len(lines.Bytes()) > 0 && !jsonLines || len(data) == 0 {
			continue
		}
		text := string(bytes.TrimSpace(data))
		if data = data[:0]; text == "[DONE]" || text == "" {
			continue
		}
		if !gjson.Valid(text) {
			return fmt.Errorf("the stream has an event that is not JSON: %.80q", text)
		}
		event := gjson.Parse(text)
		if failure := event.Get("error"); failure.Type != gjson.Null {
			return streamError(failure)
		}
		if err := r.event(event); err != nil {
			return err
		}
	}
	if !r.finish() {
		return fmt.Errorf("the stream broke off: %w", cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
	}
	return nil
}

// streamError reads a failure that came after the status 200. The request had been accepted by then,
// so a failure counts as the server's unless it is known to be the request's.
func streamError(failure gjson.Result) *Error {
	e := &Error{Status: http.StatusInternalServerError, Message: cmp.Or(messageOf(failure), failure.String(), "no reason was given")}
	kind := strings.ToLower(failure.Get("type").Str + " " + failure.Get("code").Str)
	is := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(kind, word) })
	}
	switch code := int(failure.Get("code").Int()); {
	case code >= 400 && code < 600:
		e.Status = code
	case is("rate_limit"):
		e.Status = http.StatusTooManyRequests
	case is("request_too_large", "context_length"):
		e.Status = http.StatusRequestEntityTooLarge
	case is("invalid", "authentication", "permission", "not_found", "billing", "insufficient_quota", "content_filter", "policy"):
		e.Status = http.StatusBadRequest
	}
	return e
}

// messageOf finds the words in an error. A gateway's own say little, and it keeps its provider's in metadata.raw.
func messageOf(failure gjson.Result) string {
	message := cmp.Or(failure.Str, failure.Get("message").Str)
	if raw := failure.Get("metadata.raw").String(); raw != "" {
		return strings.TrimPrefix(message+": "+cmp.Or(gjson.Get(raw, "error.message").Str, raw), ": ")
	}
	return message
}

func refusal(response *http.Response) *Error {
	if response.StatusCode == http.StatusOK {
		return &Error{Status: http.StatusOK, Message: "the answer is not a stream of events. Check base_url"}
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status is reported all the same
	body, header := gjson.ParseBytes(text), response.Header
	// Gemini's Chat Completions puts its error in a list.
	if body.IsArray() {
		body = body.Get("0")
	}
	e := &Error{
		Status:  response.StatusCode,
		Message: cmp.Or(messageOf(body.Get("error")), body.Get("message").Str, body.Get("detail").Str, http.StatusText(response.StatusCode)),
		final:   header.Get("X-Should-Retry") == "false" || body.Get("error.code").Str == "insufficient_quota",
	}
	if millis, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		e.RetryAfter = time.Duration(millis * float64(time.Millisecond))
	} else if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		e.RetryAfter = wait
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		e.RetryAfter = time.Until(at)
	} else if wait, err := time.ParseDuration(body.Get("error.details.#(retryDelay).retryDelay").Str); err == nil {
		e.RetryAfter = wait
	}
	if e.RetryAfter = max(e.RetryAfter, 0); e.RetryAfter > longestWait {
		e.Message, e.final = fmt.Sprintf("%s. Try again in %v", strings.TrimSuffix(e.Message, "."), duration.Text(e.RetryAfter.Round(time.Second))), true
	}
	return e
}
