package upload

import (
	"context"
	"log/slog"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/servers"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// listExported lists the servers that the tool files export, with no I/O. The summary has each under its key.
func (j *job) listExported(ctx context.Context, compiler *bundle.Compiler, settings *config.Config, summary *Summary, p *program) error {
	if p.Prepared == nil {
		return nil
	}
	spec, err := j.spec(settings, standIns(settings.Project), slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	spec.Compiler, spec.Upload.Offline, spec.MaxMemory, spec.Fresh = compiler, true, j.options.Limits.Memory, true
	set := p.Open(ctx, spec)
	defer set.Close()
	for _, exported := range set.Servers {
		mounted := servers.LoadExported(ctx, servers.Spec{Spec: spec}, exported, nil)
		mounted.Close()
		j.note(mounted.Problems...)
		summary.setServer(exported.Key(), mounted)
	}
	return nil
}

// An exportedServer is mounted on a worker of its own, which has loaded all the tool files.
type exportedServer struct {
	set     *toolset.Toolset
	mounted *servers.Server
}

func (e exportedServer) Close() {
	e.mounted.Close()
	e.set.Close()
}

// loadExported mounts a server that a live version's files export, as it was pinned.
func (l *Live) loadExported(ctx context.Context, key string, settings *config.Config) (*loaded, error) {
	// The grants and secrets are the toolset's, so this spec needs none.
	spec, err := l.host.spec(settings, nil, l.log())
	if err != nil {
		return nil, err
	}
	files, err := l.load(ctx)
	if err != nil {
		return nil, err
	}
	set := files.Worker.(*toolset.Toolset)
	for _, exported := range set.Servers {
		if exported.Key() == key {
			pinned := servers.Uploaded{Pinned: l.version.Summary.Servers[key].Pinned}
			mounted := servers.LoadExported(ctx, servers.Spec{Spec: spec, Uploaded: pinned}, exported, nil)
			return newLoaded(exportedServer{set, mounted}, mounted.Tools, mounted.Extras...), nil
		}
	}
	set.Close()
	return nil, tool.Errorf(tool.Unavailable, "its source no longer exports the server %s. Upload it again", key)
}
