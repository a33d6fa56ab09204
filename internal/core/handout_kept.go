package core

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// ResultURI starts the address of a result that was kept because a model could not be handed all of it.
const ResultURI = "toolrack://results/"

const (
	keptFor = 15 * time.Minute
	// keptBytes bounds what one tenant keeps. Each item counts keptOverhead more than its size, which bounds their number.
	keptBytes    = 64 << 20
	keptOverhead = 1 << 10
	// Once all tenants together keep keptInAll, each still has room for keptAssured.
	keptInAll   = 256 << 20
	keptAssured = 256 << 10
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

// A resultStore holds results until they expire, or until newer ones of the same tenant need the room.
type resultStore struct {
	// shared is nil without replicas.
	shared Results

	mu      sync.Mutex
	byID    map[string]*Kept
	tenants map[string]*keptQueue
	bytes   int
}

type keptQueue struct {
	items []*Kept // the oldest first
	bytes int
	timer *time.Timer
}

// keep returns the address of item, or "" when there is no room for it.
func (s *resultStore) keep(ctx context.Context, item *Kept) string {
	item.id, item.owner, item.expires = rand.Text(), identity(ctx), time.Now().Add(keptFor)
	if !s.hold(ctx, item) {
		return ""
	}
	if s.shared != nil {
		s.share(ctx, item)
	}
	return ResultURI + item.id
}

// hold reports whether there was room for item.
func (s *resultStore) hold(ctx context.Context, item *Kept) bool {
	tenant, size := tool.CallerFrom(ctx).Tenant, len(item.Content)+keptOverhead
	s.mu.Lock()
	defer s.mu.Unlock()
	queue, known := s.tenants[tenant]
	if !known {
		queue = &keptQueue{}
	}
	room := min(keptBytes, max(keptAssured, keptInAll-(s.bytes-queue.bytes)))
	if size > room {
		return false
	}
	for queue.bytes+size > room {
		s.dropOldest(queue)
	}
	if s.byID == nil {
		s.byID, s.tenants = map[string]*Kept{}, map[string]*keptQueue{}
	}
	if !known {
		s.tenants[tenant], queue.timer = queue, time.AfterFunc(keptFor, func() { s.dropExpired(tenant) })
	}
	s.byID[item.id], queue.items = item, append(queue.items, item)
	s.bytes, queue.bytes = s.bytes+size, queue.bytes+size
	return true
}

func (s *resultStore) dropOldest(queue *keptQueue) {
	oldest := queue.items[0]
	queue.items[0], queue.items = nil, queue.items[1:]
	delete(s.byID, oldest.id)
	size := len(oldest.Content) + keptOverhead
	s.bytes, queue.bytes = s.bytes-size, queue.bytes-size
}

func (s *resultStore) dropExpired(tenant string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.tenants[tenant]
	for len(queue.items) > 0 {
		if left := time.Until(queue.items[0].expires); left > 0 {
			queue.timer.Reset(left)
			return
		}
		s.dropOldest(queue)
	}
	delete(s.tenants, tenant)
}

// Kept returns what is kept under id for the context's caller, or a [tool.NotFound] error. Do not change it.
func (c *Core) Kept(ctx context.Context, id string) (*Kept, error) {
	c.results.mu.Lock()
	item := c.results.byID[id]
	c.results.mu.Unlock()
	if item == nil && c.results.shared != nil {
		var err error
		if item, err = c.results.fetch(ctx, id); err != nil {
			return nil, err
		}
	}
	if item == nil || item.owner != identity(ctx) || time.Now().After(item.expires) {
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
	offset = truncate.RuneStart(item.Content, offset)
	page := Page{Kept: item, Part: truncate.Graphemes(item.Content[offset:], max(item.limit-noteRoom, item.limit/2, 4))}
	if end := offset + len(page.Part); end < len(item.Content) {
		page.Next = fmt.Sprintf("%s%s?offset=%d", ResultURI, id, end)
	}
	return page, nil
}

// A SharedResult is something [Kept], with all that another replica needs to hand it out.
type SharedResult struct {
	ID, Owner, MediaType string
	Content              []byte
	IsText               bool
	PageBytes            int
	Expires              time.Time
}

// Results holds what is kept, for every replica. Both methods act for the context's tenant.
type Results interface {
	// Put stores a result, and drops the tenant's oldest beyond room bytes.
	Put(ctx context.Context, result SharedResult, size, room int) error
	Get(ctx context.Context, id, owner string) (result SharedResult, found bool, err error)
}

// share fails quietly, since the call has succeeded and this process still has the result.
func (s *resultStore) share(ctx context.Context, item *Kept) {
	result := SharedResult{item.id, item.owner, item.MediaType, []byte(item.Content), item.IsText, item.limit, item.expires}
	if err := s.shared.Put(ctx, result, len(item.Content)+keptOverhead, keptBytes); err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "a cut result can be read from this replica only", "error", err)
	}
}

// fetch holds on to what it finds, since the next page is likely to be asked for.
func (s *resultStore) fetch(ctx context.Context, id string) (*Kept, error) {
	r, found, err := s.shared.Get(ctx, id, identity(ctx))
	if !found {
		return nil, err
	}
	item := &Kept{MediaType: r.MediaType, Content: string(r.Content), IsText: r.IsText, id: id, owner: r.Owner, limit: r.PageBytes, expires: r.Expires}
	s.hold(ctx, item)
	return item, nil
}
