package registry

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/servers"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// A Server is one that a live version mounts.
type Server struct {
	servers.Health
	Toolset string
	// Pending is the newest version that waits for review and changes what the server lists, or 0.
	Pending int
}

// Servers lists the servers of the toolsets that are served, and that a developer can see.
func (r *Registry) Servers(ctx context.Context) (all []Server, err error) {
	caller, err := authorise(ctx, tool.RoleDeveloper, "list servers")
	if err == nil {
		err = r.load(ctx, caller.Tenant)
	}
	if err != nil {
		return nil, err
	}
	var live []*liveVersion
	r.whenServed(caller.Tenant, func(s *served) { live = slices.Collect(maps.Values(s.versions)) })
	live = slices.DeleteFunc(live, func(v *liveVersion) bool {
		return len(v.version.Summary.Servers) == 0 || !core.Visible(v.namespaces, caller)
	})
	err = r.db.Read(ctx, func(tx *store.Tx) error {
		for _, v := range live {
			mounted, err := v.servers(ctx, tx, caller)
			if err != nil {
				return err
			}
			all = append(all, mounted...)
		}
		return nil
	})
	slices.SortFunc(all, func(a, b Server) int { return cmp.Or(cmp.Compare(a.Toolset, b.Toolset), cmp.Compare(a.Name, b.Name)) })
	return all, err
}

func (v *liveVersion) servers(ctx context.Context, tx *store.Tx, caller tool.Caller) (mounted []Server, err error) {
	text, _, err := store.One(ctx, tx, queries.Get("file"), store.Column[[]byte], v.id, config.FileName)
	if err != nil {
		return nil, err
	}
	kinds := map[string]config.ServerKind{}
	// Settings that no longer parse fail the server's calls, and its health then says so.
	if settings, err := config.ParseUpload(text); err == nil {
		for _, server := range settings.Servers {
			kinds[server.Name] = server.Kind
		}
	}
	pending, err := findVersions(ctx, tx, caller, queries.Get("versions", "of_toolset", "pending", "newest_first"), v.version.Toolset)
	if err != nil {
		return nil, err
	}
	pinned, changes := v.version.Summary.Servers, map[string]int{}
	for _, next := range pending {
		summary, err := readSummary(ctx, tx, next.id)
		if err != nil {
			return nil, err
		}
		for name, server := range pinned {
			if other := summary.Servers[name]; !slices.Equal(server.Tools, other.Tools) || server.Pinned != nil && !server.Pinned.Equal(other.Pinned) {
				changes[name] = max(changes[name], next.Number)
			}
		}
	}
	for name, server := range pinned {
		health := v.live.Health(name)
		health.Name, health.Kind, health.Tools = name, kinds[name], len(server.Tools)
		mounted = append(mounted, Server{health, v.version.Toolset, changes[name]})
	}
	return mounted, nil
}
