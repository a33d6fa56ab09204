package core

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	// noteRoom is enough for the note that ends a cut text.
	noteRoom = 200
	// mediaLimit is for a result's images and sounds together, which a model is not charged for by the byte.
	// As base64 they stay within the 5 MB that the strictest provider takes.
	mediaLimit = 3_750_000
)

// A Handout is all that a model is handed of a call. It holds no application data, stack or approval.
type Handout struct {
	Text    string
	Notices []string
	// Structured is a JSON object, or nil.
	Structured  json.RawMessage
	Attachments []tool.Attachment
	Failed      bool
	// Blocks are the result's own, if nothing had to be left out. They say all that Text and Attachments do.
	Blocks json.RawMessage
}

// ForModel returns what a model is handed of the outcome of [Core.Call], within the tool's result limit.
// What does not fit is kept for the context's caller, and the handout says where.
func (c *Core) ForModel(ctx context.Context, entry *Entry, result tool.Result, err error) Handout {
	h := wholeHandout(entry, result, err)
	limit := cmp.Or(max(entry.ResultLimit, 0), int(config.DefaultLimits.Result))
	used := len(h.Text)
	// Clients show a model either the text or its structured copy, so a copy does not count again.
	if string(h.Structured) != h.Text {
		used += len(h.Structured)
	}
	for _, notice := range h.Notices {
		used += len(notice)
	}
	if h.Attachments != nil {
		used += c.fitAttachments(ctx, &h, limit-used, limit)
	}
	if used > limit {
		c.cut(ctx, &h, entry, limit)
	} else if result.Blocks != nil && len(h.Attachments) == len(result.Attachments) && sizeWithoutMedia(result) <= limit {
		h.Blocks = result.Blocks
	}
	return h
}

func sizeWithoutMedia(result tool.Result) int {
	size := len(result.Blocks)
	for _, file := range result.Attachments {
		if IsMedia(file) {
			size -= base64.StdEncoding.EncodedLen(len(file.Data))
		}
	}
	return size
}

func wholeHandout(entry *Entry, result tool.Result, err error) Handout {
	if err != nil {
		failure := tool.AsError(err)
		return Handout{Text: strings.ToValidUTF8(failure.Error(), "\uFFFD"), Notices: failure.Notices, Failed: true}
	}
	structured := entry.Disclosed(result)
	if result.ForModel != nil {
		result.Value = result.ForModel
	}
	h := Handout{Text: result.Text(), Notices: result.Notices, Attachments: result.Attachments}
	if len(structured) > 0 && structured[0] == '{' {
		h.Structured = structured
	}
	return h
}

// Disclosed returns the value of a result that a model, or its script, may have.
func (e *Entry) Disclosed(result tool.Result) json.RawMessage {
	// Clients show the structured result to models too, but reject one that breaks the listed schema.
	if result.ForModel != nil && e.HandoutSchema() == nil {
		return result.ForModel
	}
	return result.Value
}

// IsMedia reports whether a model takes a file as a picture or a sound. Providers refuse other kinds of image.
func IsMedia(file tool.Attachment) bool {
	switch file.MediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return true
	}
	return strings.HasPrefix(file.MediaType, "audio/")
}

// IsText reports whether a file is handed over as text.
func IsText(file tool.Attachment) bool {
	kind, _, _ := strings.Cut(file.MediaType, ";")
	return (strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml")) && utf8.Valid(file.Data)
}

// fitAttachments puts a notice in the place of each file that does not fit, and returns how much of room it used.
func (c *Core) fitAttachments(ctx context.Context, h *Handout, room, limit int) (used int) {
	files, media := h.Attachments, 0
	h.Attachments, h.Notices = nil, append([]string(nil), h.Notices...)
	for i, file := range files {
		size := len(file.Data) + len(file.Name) + len(file.URI)
		if !IsText(file) {
			size += len(file.Data) / 3 // as base64
		}
		switch {
		case IsMedia(file) && media+len(file.Data) <= mediaLimit:
			media += len(file.Data)
		case !IsMedia(file) && used+size+noteRoom*(len(files)-1-i) <= room:
			used += size
		default:
			address := c.results.keep(ctx, &Kept{MediaType: file.MediaType, Content: string(file.Data), IsText: IsText(file), limit: limit})
			notice := fmt.Sprintf("[Left out for its size: %s, %d bytes. %s]", cmp.Or(file.Name, file.MediaType), len(file.Data), whereKept("It", address))
			h.Notices, used = append(h.Notices, notice), used+len(notice)
			continue
		}
		h.Attachments = append(h.Attachments, file)
	}
	return used
}

func whereKept(what, address string) string {
	if address == "" {
		return what + " is too large to keep"
	}
	return fmt.Sprintf("%s is kept for %.0f minutes as the resource %s", what, keptFor.Minutes(), address)
}

// cut brings a handout within limit. Notices may take a quarter of it, and a structured result half of the rest.
func (c *Core) cut(ctx context.Context, h *Handout, entry *Entry, limit int) {
	room := limit
	for _, file := range h.Attachments {
		if !IsMedia(file) {
			room -= len(file.Data) * 4 / 3
		}
	}
	whole, forNotices := h.Text, room/4
	for i, notice := range h.Notices {
		if forNotices -= len(notice); forNotices < 0 {
			whole += "\n" + strings.Join(h.Notices[i:], "\n")
			h.Notices = h.Notices[:i]
			break
		}
		room -= len(notice)
	}
	structured, listed := h.Structured, entry.HandoutSchema()
	if h.Structured = nil; structured != nil && listed != nil && string(structured) != h.Text {
		whole += "\n" + string(structured)
	}
	address := c.results.keep(ctx, &Kept{MediaType: "text/plain; charset=utf-8", Content: whole, IsText: true, limit: limit})
	lead := ""
	if structured != nil && listed != nil {
		h.Structured = abridge(structured, listed, room/2, "This result is cut short. "+whereKept("The whole", address))
		room -= len(h.Structured)
		// Clients reject a success without a structured result that meets the schema, and the model would then see nothing.
		if h.Failed = h.Structured == nil; h.Failed {
			lead = truncate.Graphemes(string(tool.ToolError)+": the tool ran and succeeded, but its result is too large to hand over. It begins:\n", room/2)
		}
	}
	h.Text = lead + cutText(whole, address, room-len(lead))
}

// cutText returns the start of a text and a note that says so, in at most room bytes.
func cutText(whole, address string, room int) string {
	if room < noteRoom {
		const note = " [cut]"
		return truncate.Graphemes(truncate.Graphemes(whole, room-len(note))+note, room)
	}
	shown := truncate.Graphemes(whole, room-noteRoom)
	if address != "" {
		address += fmt.Sprintf("?offset=%d", len(shown))
	}
	return fmt.Sprintf("%s\n[The result is cut here, after %d of %d bytes. %s]", shown, len(shown), len(whole), whereKept("The rest", address))
}
