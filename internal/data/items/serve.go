package items

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/tool"
)

// A toolRequest is what the sandbox's library sends. It says nothing of the caller, who is in the context.
type toolRequest struct {
	Collection, Namespace string
	ID                    int64 `json:"id,string"`
	// It has one of these.
	Find, Collections *Query
	Changes           []Change
}

// Serve answers a tool's `items`. Permit decides on each write.
func (s *Store) Serve(ctx context.Context, text json.RawMessage, permit func(collection string) error) (json.RawMessage, error) {
	answer, err := s.answer(ctx, text, permit)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(answer)
	return withExactIntegers(encoded), err
}

func (s *Store) answer(ctx context.Context, text json.RawMessage, permit func(collection string) error) (any, error) {
	var request toolRequest
	if err := json.Unmarshal(text, &request); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, invalid("%s cannot be a %s", mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:], mismatch.Value)
		}
		return nil, invalid("%v", err)
	}
	target := Target{Name: request.Collection, ID: request.ID, Permit: permit, byTool: true}
	if request.Namespace != "" {
		target.Namespaces = []string{request.Namespace}
	}
	switch {
	case request.Collections != nil:
		return s.findCollections(ctx, *request.Collections)
	case request.Find == nil:
		return s.Write(ctx, target, request.Changes...)
	}
	page, err := s.Find(ctx, target, *request.Find)
	// As in MongoDB, a collection is empty until something is written to it.
	if err != nil && tool.AsError(err).Code == tool.NotFound && target.ID == 0 {
		return page, nil
	}
	return page, err
}

// findCollections queries the caller's collections, described as Twinit describes them.
// Those in the caller's own namespaces come first, since a tool commonly takes the first of a name.
func (s *Store) findCollections(ctx context.Context, query Query) (Page, error) {
	search, err := query.parse()
	if err != nil {
		return Page{}, err
	}
	all, err := s.list(ctx, Target{byTool: true})
	if err != nil {
		return Page{}, err
	}
	type described struct {
		row
		key string
	}
	var found []described
	for _, c := range all {
		body, err := json.Marshal(map[string]any{
			idField: strconv.FormatInt(c.ID, 10), "_name": c.Name, "_shortName": c.Name, "_userType": c.Name,
			"_itemClass": "NamedUserCollection", "_namespaces": c.Namespaces, "_count": c.Items,
		})
		if err != nil {
			return Page{}, err
		}
		if item := gjson.ParseBytes(body); search.filter.matches(item) {
			rank := "1"
			if c.isShared(tool.CallerFrom(ctx)) {
				rank = "0"
			} else if len(c.Namespaces) > 0 {
				rank = "2"
			}
			found = append(found, described{row{body: item.Raw}, string(search.order.key(item)) + c.Name + " " + rank})
		}
	}
	slices.SortStableFunc(found, func(a, b described) int { return strings.Compare(a.key, b.key) })
	for i := search.offset; i < min(len(found), search.offset+search.limit) && err == nil; i++ {
		err = search.add(found[i].row)
	}
	return search.finish(int64(len(found))), err
}
