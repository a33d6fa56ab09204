package core

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/tool"
)

// ResultURI starts the address of a result that was kept because a model could not be handed all of it.
const ResultURI = "toolrack://results/"

const (
	keptFor = 15 * time.Minute
	// keptBytes bounds all that is kept. Each item counts keptOverhead more than its size, which bounds their number.
	keptBytes    = 64 << 20
	keptOverhead = 1 << 10
)

// Kept is the whole of something that a model was not handed in full.
type Kept struct {
	MediaType string
	Content   string
	// IsText is false for bytes that have no pages.
	IsText bool

	id, owner string
	// limit is the result limit of its tool, which each page keeps to.
	limit   int
	expires time.Time
}

// A keeper holds results until they expire, or until newer ones need the room.
type keeper struct {
	mu    sync.Mutex
	byID  map[string]*Kept
	queue []*Kept // the oldest first
	bytes int
	timer *time.Timer
}

// keep returns the address of item, or "" when it is too large.
func (k *keeper) keep(ctx context.Context, item *Kept) string {
	size := len(item.Content) + keptOverhead
	if size > keptBytes {
		return ""
	}
	item.id, item.owner = rand.Text(), identity(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.bytes+size > keptBytes {
		k.dropOldest()
	}
	if k.byID == nil {
		k.byID, k.timer = map[string]*Kept{}, time.AfterFunc(keptFor, k.dropExpired)
	} else if len(k.queue) == 0 {
		k.timer.Reset(keptFor)
	}
	item.expires = time.Now().Add(keptFor)
	k.byID[item.id], k.queue, k.bytes = item, append(k.queue, item), k.bytes+size
	return ResultURI + item.id
}

func (k *keeper) dropOldest() {
	oldest := k.queue[0]
	k.queue[0], k.queue = nil, k.queue[1:]
	delete(k.byID, oldest.id)
	k.bytes -= len(oldest.Content) + keptOverhead
}

func (k *keeper) dropExpired() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.queue) > 0 {
		if left := time.Until(k.queue[0].expires); left > 0 {
			k.timer.Reset(left)
			return
		}
		k.dropOldest()
	}
}

// Kept returns what is kept under id for the context's caller, or a [tool.NotFound] error. Do not change it.
func (c *Core) Kept(ctx context.Context, id string) (*Kept, error) {
	c.keeper.mu.Lock()
	item := c.keeper.byID[id]
	c.keeper.mu.Unlock()
	if item == nil || item.owner != identity(ctx) {
		return nil, tool.Errorf(tool.NotFound, "no such result is kept. One is kept for its caller alone, for at most %.0f minutes", keptFor.Minutes())
	}
	return item, nil
}

// A Page is as much of something [Kept] as a model may be handed at once.
type Page struct {
	*Kept
	// Part is the page's own piece of the content.
	Part string
	// Next is the address of the following page, and empty after the last.
	Next string
}

// ReadPage returns the page at an address that starts with [ResultURI]. An error is always a [*tool.Error].
func (c *Core) ReadPage(ctx context.Context, address string) (Page, error) {
	id, query, _ := strings.Cut(strings.TrimPrefix(address, ResultURI), "?")
	item, err := c.Kept(ctx, id)
	if err != nil {
		return Page{}, err
	}
	if !item.IsText {
		return Page{Kept: item, Part: item.Content}, nil
	}
	offset := 0
	values, err := url.ParseQuery(query)
	if values.Has("offset") {
		offset, err = strconv.Atoi(values.Get("offset"))
	}
	if err != nil || offset < 0 || offset > len(item.Content) {
		return Page{}, tool.Errorf(tool.InvalidInput, "the offset must be a number of bytes from 0 to %d", len(item.Content))
	}
	offset = runeStart(item.Content, offset)
	page := Page{Kept: item, Part: clip(item.Content[offset:], max(item.limit-noteRoom, item.limit/2, 4))}
	if end := offset + len(page.Part); end < len(item.Content) {
		page.Next = fmt.Sprintf("%s%s?offset=%d", ResultURI, id, end)
	}
	return page, nil
}
