package audit

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// owner gives the user and agent whose calls are the caller's own. Both are empty for a manager.
func owner(caller tool.Caller) (user, agent string, err error) {
	switch {
	case caller.Role.AtLeast(tool.RoleManager):
		return "", "", nil
	case caller.User == "":
		return "", "", tool.Errorf(tool.Denied, "a caller with no name has no calls of its own to read")
	}
	return caller.User, caller.Agent, nil
}

// MayRead reports whether reader may see all of a call that caller made, however it ends.
func MayRead(reader, caller tool.Caller) bool {
	user, agent, err := owner(reader)
	return err == nil && reader.Tenant == caller.Tenant && cmp.Or(user, caller.User) == caller.User && cmp.Or(agent, caller.Agent) == caller.Agent
}

// ReadsFailures reports whether the caller sees others' failed calls as a developer.
func ReadsFailures(caller tool.Caller) bool {
	return caller.Role == tool.RoleDeveloper && caller.Agent == ""
}

// namespacesToRead gives those that a developer needs to read a call, or nothing where no developer may.
//
// A failed call may show whatever its caller could read, so a developer needs every one of the caller's namespaces, and a
// manager's call is for managers alone. The caller could see the toolset, so that developer can too.
func namespacesToRead(caller tool.Caller, outcome core.Outcome) string {
	// A call that waits for a person, or that one has denied, is no failure of its toolset.
	failed := outcome.Failure != nil && outcome.Failure.Code != tool.ApprovalRequired && outcome.DeniedBy == ""
	if !failed || outcome.Entry.Origin.Version == 0 || caller.Role.AtLeast(tool.RoleManager) {
		return ""
	}
	return jsonList(caller.Namespaces)
}

func jsonList(names []string) string {
	list, _ := json.Marshal(append([]string{}, names...)) // Any strings can be.
	return string(list)
}

// A selection is some of a tenant's runs, which one index leads to.
type selection struct {
	// index names the fragment of SQL that reads them, which takes args from $10 on.
	index  string
	tenant string
	filter Filter
	args   []any
}

// selectionsFor gives the runs that match a filter and that the caller may see. No run is in two of them.
func selectionsFor(caller tool.Caller, filter Filter) (all []selection, err error) {
	user, agent, err := owner(caller)
	if err != nil {
		return nil, err
	}
	own := filter
	own.User, own.Agent = cmp.Or(user, filter.User), cmp.Or(agent, filter.Agent)
	if cmp.Or(filter.User, own.User) == own.User && cmp.Or(filter.Agent, own.Agent) == own.Agent {
		all = append(all, selection{index: own.index(), tenant: caller.Tenant, filter: own})
	}
	if ReadsFailures(caller) {
		all = append(all, selection{"for_developer", caller.Tenant, filter, []any{jsonList(caller.Namespaces), caller.User}})
	}
	return all, nil
}

// index names the one that is likely to be the narrowest.
func (f Filter) index() string {
	switch {
	case f.Code != "" && f.Code != Succeeded:
		return "by_code"
	case f.Tool != "":
		return "by_tool"
	case f.User != "":
		return "by_user"
	case f.Agent != "":
		return "by_agent"
	}
	return "by_time"
}

// query puts the selection between two fragments, for the runs whose last id is in a range, and whose first is before an id.
// The fragments take number as $4.
func (s selection) query(start, end string, first, below, startsBefore string, number int64) (store.Query, []any) {
	f := s.filter
	return queries.Get(start, s.index, "matching", end),
		slices.Concat([]any{s.tenant, first, below, number, f.Tool, f.User, f.Agent, f.Code, startsBefore}, s.args)
}
