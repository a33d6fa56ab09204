package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/toolrack/toolrack/internal/source/upload"
)

// addUnlessRepeated stores next, or else returns the live or pending version that is the same. It leaves out the changes.
func (e edit) addUnlessRepeated(ctx context.Context, t Toolset, next content, lock []byte, function bool) (Submitted, error) {
	warnings, err := warningsOf(ctx, e.Tx, e.caller, t, next.summary)
	if err != nil {
		return Submitted{}, err
	}
	open, err := findVersions(ctx, e.Tx, e.caller, queries.Get("versions", "of_toolset", "live_or_pending", "newest_first"), t.Name)
	if err != nil {
		return Submitted{}, err
	}
	same, err := e.repeated(ctx, next, open)
	if err != nil {
		return Submitted{}, err
	}
	if same == nil {
		return Submitted{Version: next.Version, Warnings: warnings}, e.addVersion(ctx, next, lock, function)
	}
	// An author who has undone a change may take it to be withdrawn.
	if newest := open[0]; newest.Number > same.Number && newest.State == Pending {
		warnings = append(warnings, newest.String()+" is later, and still waits for review. If it is no longer wanted, have a manager reject it")
	}
	return Submitted{Version: *same, Existing: true, Warnings: warnings}, nil
}

// repeated returns the one among versions that next is the same as, or nil. The live one comes before a pending one.
func (e edit) repeated(ctx context.Context, next content, versions []Version) (same *Version, err error) {
	wanted := essence(next.summary)
	for _, v := range versions {
		if !slices.Equal(v.Namespaces, next.Namespaces) || same != nil && v.State != Live {
			continue
		}
		summary, err := readSummary(ctx, e.Tx, v.id)
		if err != nil {
			return nil, err
		}
		if bytes.Equal(essence(summary), wanted) {
			same = &v
		}
	}
	return same, nil
}

// essence is more than the source's digest, since the same source gives other tools once a remote server has changed.
func essence(summary upload.Summary) []byte {
	summary.Warnings, summary.Drifted = nil, nil
	text, _ := json.Marshal(summary) // It is stored as JSON.
	return text
}
