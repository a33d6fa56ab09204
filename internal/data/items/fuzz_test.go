package items

import (
	"encoding/json"
	"testing"
)

// FuzzQuery takes the same text as a filter, a sort, a projection and an update.
func FuzzQuery(f *testing.F) {
	for _, seed := range []string{
		`{"a":1}`, `{"b.c":-1,"a":1}`, `{"b.0.c":0}`, `{"$or":[{"a":{"$gt":1e400}},{"s":{"$regex":"^x","$options":"i"}}]}`,
		`{"b":{"$elemMatch":{"c":{"$in":[2,null]}}}}`, `{"b":{"$size":2,"$not":{"$all":[3]}}}`, `{"a":{"$exists":false}}`,
		`{"$set":{"b.1":{"d":[]}},"$inc":{"a":0.5}}`, `{"$unset":{"s":1},"$push":{"b":4}}`, `{"a":`,
	} {
		f.Add([]byte(seed), []byte(`{"_id":"1","a":1,"b":[{"c":2},3],"s":"Xy"}`))
	}
	f.Fuzz(func(t *testing.T, text, stored []byte) {
		item, err := parseObject(stored)
		if err != nil {
			return
		}
		if filter, err := parseFilter(text); err == nil {
			opposite, err := parseFilter([]byte(`{"$nor":[` + string(text) + `]}`))
			if matched := filter.matches(item); err == nil && opposite.matches(item) == matched {
				t.Errorf("%s and its opposite agree on %s", text, stored)
			}
		}
		if order, err := parseOrder(text); err == nil {
			order.key(item)
		}
		if projection, err := parseProjection(text); err == nil {
			if shown := projection.apply(item); !json.Valid([]byte(shown)) {
				t.Errorf("the projection %s of %s is not JSON: %s", text, stored, shown)
			}
		}
		if edits, err := parseUpdate(text); err == nil {
			if edited, err := applyEdits(item, edits); err == nil && !json.Valid([]byte(edited.Raw)) {
				t.Errorf("the update %s of %s is not JSON: %s", text, stored, edited.Raw)
			}
		}
	})
}
