package registry

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// askRemotes pins what a submission's remote servers list. Unless it goes live at once, nobody has reviewed their
// addresses, so they get only the secrets that a manager has stored for certain hosts.
func (r *Registry) askRemotes(ctx context.Context, caller tool.Caller, checked *upload.Checked) error {
	if !checked.HasRemotes() {
		return nil
	}
	tenant, err := r.options.Access.Tenant(ctx, caller.Tenant)
	if err != nil {
		return err
	}
	stored, err := r.reveal(ctx, caller.Tenant, checked.Summary.Secrets)
	if err != nil {
		return err
	}
	if !caller.Role.AtLeast(tool.RoleManager) || tenant.SecondApprover {
		maps.DeleteFunc(stored, func(_ string, secret upload.Secret) bool { return len(secret.Hosts) == 0 })
	}
	return r.options.Uploads.AskRemotes(ctx, checked, stored)
}

// propose makes a pending version of a live one whose remote server has changed its definitions. It takes the place of
// an earlier one that still waits, so that a server which changes often fills neither the storage nor the reviewers' list.
func (r *Registry) propose(v upload.Version, drift upload.Drift) error {
	ctx, cancel := context.WithTimeout(context.Background(), reloadTimeout)
	defer cancel()
	ctx = tool.WithCaller(ctx, tool.Caller{Tenant: v.Tenant, User: "toolrack", Role: tool.RoleManager})
	return r.edit(ctx, topicTools, func(e edit) error {
		t, err := findToolset(ctx, e.Tx, e.caller, v.Toolset)
		if err != nil || t.Live != v.Number {
			return err
		}
		next, err := readLiveContent(ctx, e.Tx, e.caller, t)
		if err != nil || next.summary.Digest != v.Summary.Digest {
			return err
		}
		lock, _, err := store.One(ctx, e.Tx, queries.Get("lock_file"), store.Column[[]byte], next.id)
		if err != nil {
			return err
		}
		waiting, known, err := e.proposals(ctx, next, drift)
		if err != nil || known {
			return err
		}
		if next.summary.Drifted = nil; waiting != nil {
			next.summary = waiting.summary
			if _, err := e.Exec(ctx, queries.Get("delete_version"), waiting.id); err != nil {
				return err
			}
		}
		next.summary = drift.Onto(next.summary)
		// The author chose the server and may control it, so they stay the author, and cannot be their own second person.
		e.caller.IssuedBy = next.issuedBy
		next.Version = Version{
			id: rand.Text(), Toolset: t.Name, Number: t.latest + 1, State: Pending, Author: next.Author, Created: now(),
			Namespaces: next.Namespaces, Tools: slices.Sorted(maps.Keys(toolsByName(next.summary))),
		}
		r.options.Log.Warn("a remote server has changed its definitions, which wait for review", "tenant", v.Tenant, "toolset", t.Name, "server", drift.Server, "version", next.Number)
		return e.addVersion(ctx, next, lock, false)
	})
}

// proposals looks at the versions that were proposed for live. It returns the one that waits, if any does,
// and says whether one that waits or was rejected has the drift already.
func (e edit) proposals(ctx context.Context, live content, drift upload.Drift) (waiting *content, known bool, err error) {
	versions, err := findVersions(ctx, e.Tx, e.caller, queries.Get("versions", "of_toolset", "newest_first"), live.Toolset)
	if err != nil {
		return nil, false, err
	}
	for _, v := range versions {
		if v.Number < live.Number || v.State != Pending && v.State != Rejected {
			continue
		}
		summary, err := readSummary(ctx, e.Tx, v.id)
		switch {
		case err != nil:
			return nil, false, err
		case summary.Drifted == nil || summary.Digest != live.summary.Digest:
		case drift.In(summary):
			return nil, true, nil
		case v.State == Pending && waiting == nil:
			waiting = &content{Version: v, summary: summary}
		}
	}
	return waiting, false, nil
}

// definitions gives what a version has pinned as files, so that it can be compared like source.
func definitions(summary upload.Summary) upload.Files {
	files := upload.Files{}
	for name, server := range summary.Servers {
		if server.Pinned != nil {
			text, _ := json.MarshalIndent(server.Pinned, "", "  ") // it came as JSON
			files["[servers."+name+"]"] = append(text, '\n')
		}
	}
	return files
}
