package audit

import (
	"context"
	"slices"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	// MaxNames is the length at which a list of [Names] may lack some.
	MaxNames = 1000
	// namedRuns is how many of the newest runs are read for a caller who may not see them all.
	// No index has their names, so each costs a row.
	namedRuns = 500
)

// Names are those that a [Filter] can find calls by, sorted.
type Names struct {
	Tools, Users, Agents []string
	// Partial says that older calls, which were not read, may have other names.
	Partial bool
}

// Names gives a manager those in the tenant's log, and others those in the latest calls that they may see.
func (l *Log) Names(ctx context.Context) (names Names, err error) {
	caller := tool.CallerFrom(ctx)
	selections, err := selectionsFor(caller, Filter{})
	if err != nil {
		return names, err
	}
	if err := l.fold(ctx); err != nil {
		return names, err
	}
	lists := map[string]*[]string{"all_tools": &names.Tools, "all_users": &names.Users, "all_agents": &names.Agents}
	if caller.Role.AtLeast(tool.RoleManager) {
		for query, list := range lists {
			if *list, err = store.All(ctx, l.db, queries.Get(query, "all_names"), store.Column[string], caller.Tenant, MaxNames); err != nil {
				return names, err
			}
		}
		return names, nil
	}
	for _, s := range selections {
		query, args := s.query("select_keys", "newest_runs", "", afterAll, afterAll, namedRuns)
		keys, err := store.All(ctx, l.db, query, func(c *Call) []any { return []any{&c.Tool, &c.User, &c.Agent} }, args...)
		if err != nil {
			return names, err
		}
		names.Partial = names.Partial || len(keys) == namedRuns
		for _, key := range keys {
			names.Tools, names.Users, names.Agents = append(names.Tools, key.Tool), append(names.Users, key.User), append(names.Agents, key.Agent)
		}
	}
	for _, list := range lists {
		slices.Sort(*list)
		*list = slices.DeleteFunc(slices.Compact(*list), func(name string) bool { return name == "" })
	}
	return names, nil
}
