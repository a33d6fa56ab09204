package upload

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/tool"
)

// Extras returns the prompts and resources that the version has pinned. A server starts when one is asked for.
// None can be watched, since that would keep a worker for as long as a client likes.
func (l *Live) Extras() (all []core.Extra) {
	v := l.version
	for _, name := range slices.Sorted(maps.Keys(v.Summary.Servers)) {
		pinned := v.Summary.Servers[name].Pinned
		if pinned == nil {
			continue
		}
		server := config.Server{Toolset: config.Toolset{Name: name}, Prefix: pinned.Prefix, Tools: pinned.Chosen}
		all = append(all, pinned.Extras(server, func(e *core.Extra, _ string) {
			e.Origin.Toolset, e.Origin.Version = v.Toolset, v.Number
			e.Forward = l.needs(name, "").Forward(forwardTo(l.workers[name], *e))
		})...)
	}
	return all
}

func forwardTo(set *workers.Set[*loaded], listed core.Extra) func(context.Context, string, tool.Call) (json.RawMessage, error) {
	return func(ctx context.Context, method string, call tool.Call) (answer json.RawMessage, err error) {
		err = set.Use(ctx, workers.KeyIn(ctx), call.Tool, func(running *loaded) (err error) {
			for _, e := range running.extras {
				// The template for all that is not listed has no address of its own.
				if e.Sort == listed.Sort && e.Name == listed.Name && (e.Address == listed.Address || e.Sort == core.Template && e.Definition == nil) {
					answer, err = e.Forward(ctx, method, call)
					return err
				}
			}
			return tool.Errorf(tool.Unavailable, "its server no longer has %s. Upload it again", listed.Name)
		})
		return answer, err
	}
}
