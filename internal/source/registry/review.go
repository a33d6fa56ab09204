package registry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

const maxReason = 4 << 10

// manage runs do as an edit by a manager.
func (r *Registry) manage(ctx context.Context, action string, do func(edit) error) error {
	if _, err := authorise(ctx, tool.RoleManager, action); err != nil {
		return err
	}
	return r.edit(ctx, topicTools, do)
}

// Approve puts a pending version live. Approving the one that is live changes nothing.
// compared, unless it is nil, is the live version that the reviewer compared it with: 0 if there was none.
func (r *Registry) Approve(ctx context.Context, name string, number int, compared *int) (v Version, err error) {
	err = r.manage(ctx, "approve a version", func(e edit) (err error) {
		var t Toolset
		if t, v, err = findVersion(ctx, e.Tx, e.caller, name, number); err != nil || v.State == Live {
			return err
		}
		if err := v.mustBePending("approved"); err != nil {
			return err
		}
		if e.tenant.SecondApprover {
			if err := v.mustBeAnothers(e.caller); err != nil {
				return err
			}
		}
		if err := v.mustBeComparedWith(t.Live, compared); err != nil {
			return err
		}
		return r.approve(ctx, e, t, &v)
	})
	return v, err
}

// mustBeComparedWith refuses an approval that would undo a version which the reviewer has not seen.
func (v Version) mustBeComparedWith(live int, compared *int) error {
	switch {
	case compared == nil && live > v.Number:
		return tool.Errorf(tool.Conflict, "approving %s would undo version %d, which is later and live. "+
			`If you mean to, compare the two and approve with --live %[2]d, or { "live": %[2]d }`, v, live)
	case compared != nil && *compared != live:
		return tool.Errorf(tool.Conflict, "%s was reviewed while %s was live, and now %s is. Look at its changes again",
			v, versionName(*compared), versionName(live))
	}
	return nil
}

func versionName(number int) string {
	if number == 0 {
		return "no version"
	}
	return fmt.Sprint("version ", number)
}

// mustBeAnothers refuses an approver who could be the author.
func (v Version) mustBeAnothers(approver tool.Caller) error {
	const rule = "%s requires a second person to approve a version, and "
	if v.Author == approver.User {
		return tool.Errorf(tool.Denied, rule+"%s submitted this one. Ask another manager", approver.Tenant, v.Author)
	}
	if person, same := access.ActsAsBoth(approver, v.Author, v.issuedBy); same {
		return tool.Errorf(tool.Denied, rule+"%s could act both as %s, who submitted this one, and as %s, through tokens that they made. "+
			"Ask another manager, with a token from the operator or from OIDC", approver.Tenant, person, v.Author, approver.User)
	}
	return nil
}

func (r *Registry) approve(ctx context.Context, e edit, t Toolset, v *Version) error {
	v.Reviewer, v.Reviewed, v.previous = e.caller.User, now(), t.Live
	return r.putLive(ctx, e, "version.approve", t, v)
}

// Reject ends a pending version, which can then never run. The reason is for its author, and may be empty.
func (r *Registry) Reject(ctx context.Context, name string, number int, reason string) (v Version, err error) {
	err = r.manage(ctx, "reject a version", func(e edit) (err error) {
		if len(reason) > maxReason {
			return tool.Errorf(tool.InvalidInput, "reason: may have at most %d bytes", maxReason)
		}
		if _, v, err = findVersion(ctx, e.Tx, e.caller, name, number); err != nil {
			return err
		}
		if err := v.mustBePending("rejected"); err != nil {
			return err
		}
		v.State, v.Reviewer, v.Reviewed, v.Reason = Rejected, e.caller.User, now(), reason
		return e.update(ctx, "version.reject", v, map[string]any{"version": number, "reason": reason})
	})
	return v, err
}

// Rollback puts a version live that has been so before. With 0 it is the one that the live version replaced,
// so each rollback goes one step further back.
func (r *Registry) Rollback(ctx context.Context, name string, number int) (v Version, err error) {
	err = r.manage(ctx, "roll back", func(e edit) error {
		t, err := findToolset(ctx, e.Tx, e.caller, name)
		if err != nil {
			return err
		}
		target := number
		if number == 0 {
			if target, err = e.previous(ctx, t); err != nil {
				return err
			}
		}
		if _, v, err = findVersion(ctx, e.Tx, e.caller, name, target); err != nil || v.State == Live {
			return err
		}
		if v.State != Retired {
			return tool.Errorf(tool.Conflict, "%s is %s. A rollback goes only to a version that has been live", v, v.State)
		}
		if number != 0 {
			v.previous = t.Live
		}
		if _, err := e.Exec(ctx, queries.Get("add_rollback"), v.id, t.Live, e.caller.User, now()); err != nil {
			return err
		}
		return r.putLive(ctx, e, "toolset.rollback", t, &v)
	})
	return v, err
}

func (e edit) previous(ctx context.Context, t Toolset) (int, error) {
	if t.Live != 0 {
		if _, live, err := findVersion(ctx, e.Tx, e.caller, t.Name, t.Live); err != nil || live.previous != 0 {
			return live.previous, err
		}
	}
	return 0, tool.Errorf(tool.Conflict, "%s has no earlier version that was live. To stop serving it, disable it", t.Name)
}

func (r *Registry) putLive(ctx context.Context, e edit, action string, t Toolset, v *Version) error {
	if err := r.checkNames(ctx, e, t.Name, v.Tools); err != nil {
		return err
	}
	if _, err := e.Exec(ctx, queries.Get("retire"), e.caller.Tenant, t.Name); err != nil {
		return err
	}
	if _, err := e.Exec(ctx, queries.Get("set_namespaces"), e.caller.Tenant, t.Name, store.JSON(v.Namespaces)); err != nil {
		return err
	}
	v.State = Live
	return e.update(ctx, action, *v, map[string]any{"version": v.Number, "replaces": t.Live})
}

func (e edit) update(ctx context.Context, action string, v Version, detail map[string]any) error {
	if _, err := e.Exec(ctx, queries.Get("update_version"), v.id, v.State, v.previous, v.Reviewer, v.Reviewed, v.Reason); err != nil {
		return err
	}
	return e.record(ctx, action, v.Toolset, detail)
}

// checkNames refuses names that other tools have. It passes over toolsets that are hidden from the caller,
// so that an upload tells a developer nothing of them. Nothing is hidden from the manager who approves it.
func (r *Registry) checkNames(ctx context.Context, e edit, toolset string, names []string) error {
	others, err := findToolsets(ctx, e.Tx, e.caller)
	if err != nil {
		return err
	}
	owners := map[string]string{}
	for _, other := range slices.DeleteFunc(others, func(t Toolset) bool { return t.Name == toolset || t.Disabled }) {
		for _, name := range other.Tools {
			owners[name] = "a tool of the toolset " + other.Name
		}
	}
	reserved := r.options.Catalog.Reserved(e.caller.Tenant)
	for _, name := range names {
		if reserved[name] {
			return tool.Errorf(tool.Conflict, "the name %s is taken by a tool of the server's own project or program. "+
				"If it is the same tool, it is served already: push it to another server or tenant, with --server URL "+
				"and a token in TOOLRACK_TOKEN. Otherwise rename one of the two", name)
		}
		if owner, taken := owners[name]; taken {
			return tool.Errorf(tool.Conflict, "the name %s is taken by %s. Rename one of the two", name, owner)
		}
	}
	return nil
}

// SetDisabled withdraws a toolset's tools, or serves them again. Its versions stay as they are.
func (r *Registry) SetDisabled(ctx context.Context, name string, disabled bool) (Toolset, error) {
	err := r.manage(ctx, "disable or enable a toolset", func(e edit) error {
		t, err := findToolset(ctx, e.Tx, e.caller, name)
		if err != nil || t.Disabled == disabled {
			return err
		}
		action := "toolset.disable"
		if !disabled {
			action = "toolset.enable"
			if err := r.checkNames(ctx, e, name, t.Tools); err != nil {
				return err
			}
		}
		if _, err := e.Exec(ctx, queries.Get("set_disabled"), e.caller.Tenant, name, disabled); err != nil {
			return err
		}
		return e.record(ctx, action, name, nil)
	})
	if err != nil {
		return Toolset{}, err
	}
	return r.Toolset(ctx, name)
}

// DeleteToolset removes a toolset or a stored function, with all its versions.
func (r *Registry) DeleteToolset(ctx context.Context, name string) error {
	return r.remove(ctx, topicTools, "toolset", name)
}

// DeleteVersion frees the storage of a version that is not live. Its number is not used again.
func (r *Registry) DeleteVersion(ctx context.Context, name string, number int) error {
	return r.manage(ctx, "delete a version", func(e edit) error {
		_, v, err := findVersion(ctx, e.Tx, e.caller, name, number)
		if err != nil {
			return err
		}
		if v.State == Live {
			return tool.Errorf(tool.Conflict, "%s is live. Put another live first, or delete the whole toolset", v)
		}
		if _, err := e.Exec(ctx, queries.Get("skip_version"), e.caller.Tenant, name, number, v.previous); err != nil {
			return err
		}
		if _, err := e.Exec(ctx, queries.Get("delete_version"), v.id); err != nil {
			return err
		}
		return e.record(ctx, "version.delete", name, map[string]any{"version": number})
	})
}

func (v Version) String() string { return fmt.Sprintf("version %d of %s", v.Number, v.Toolset) }

func (v Version) mustBePending(verb string) error {
	if v.State == Pending {
		return nil
	}
	return tool.Errorf(tool.Conflict, "%s is %s, and only a pending version can be %s. Submit it again, or roll back", v, v.State, verb)
}

// now has the precision of the database.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
