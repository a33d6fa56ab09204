package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// longestRefusal bounds what an error repeats of an answer's body.
const longestRefusal = 8 << 10

// A response is what the host's operation http.send answers, with the whole body.
type response struct {
	Status int
	// Headers has names and values on alternate lines.
	Headers string
	Handle  int
	body    []byte
}

func (r *response) status() string {
	return strings.TrimSpace(fmt.Sprint(r.Status, " ", http.StatusText(r.Status)))
}

func (r *response) header(name string) string {
	lines := strings.Split(r.Headers, "\n")
	for i := 0; i+1 < len(lines); i += 2 {
		if strings.EqualFold(lines[i], name) {
			return lines[i+1]
		}
	}
	return ""
}

// ErrServerFault is the cause of a call's failure when its status blames the server, and not the request.
var ErrServerFault = errors.New("the server is at fault")

// result gives JSON as it is, other text as a string, and bytes as an attachment.
func (c *client) result(subject string, r *response) (tool.Result, *tool.Error) {
	mediaType, parameters, _ := mime.ParseMediaType(c.redact(r.header("Content-Type"))) // one that is not valid is empty
	body := r.body
	if charset, err := htmlindex.Get(parameters["charset"]); err == nil && strings.HasPrefix(mediaType, "text/") {
		body, _ = charset.NewDecoder().Bytes(body) // what does not decode is replaced
	}
	body = c.guard.Redact(body)
	text := string(body)
	isText := utf8.Valid(body) || isJSON(mediaType) || strings.HasPrefix(mediaType, "text/")
	if isText {
		text = strings.ToValidUTF8(strings.TrimPrefix(text, "\uFEFF"), "\uFFFD")
	} else {
		text = fmt.Sprintf("[%s, %d bytes]", cmp.Or(mediaType, bytesType), len(body))
	}
	switch {
	case r.Status/100 != 2:
		status := r.status()
		if wait := r.header("Retry-After"); wait != "" {
			status += " (Retry-After: " + truncate.Bytes(c.redact(wait), 40, "…") + ")"
		}
		failure := tool.Errorf(tool.ToolError, "%s was answered with %s", subject, joinFilled(": ", status, truncate.Bytes(text, longestRefusal, "…")))
		if r.Status >= http.StatusInternalServerError {
			failure.Cause = ErrServerFault
		}
		return tool.Result{}, failure
	case !isText:
		return tool.Result{Value: json.RawMessage(quote(text)), Attachments: []tool.Attachment{{MediaType: mediaType, Data: body}}}, nil
	case text == "":
		text = joinFilled(": ", r.status(), c.redact(r.header("Location")))
	case (isJSON(mediaType) || mediaType == "") && json.Valid([]byte(text)):
		return tool.Result{Value: compact([]byte(text))}, nil
	}
	return tool.Result{Value: json.RawMessage(quote(text))}, nil
}
