package rest

import (
	"context"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

type listRequest struct {
	Inspect bool `query:"inspect" doc:"Also tell a developer where each tool is defined, what failed to load, and which engines run."`
}

// An Inspection is what a list has for a developer who asks. It names files and quotes source, so a caller gets none.
type Inspection struct {
	Origins  map[string]tool.Origin `json:"origins,omitempty" doc:"By the tool's name."`
	Problems []diag.Problem         `json:"problems,omitempty"`
	Engines  []toolset.Choice       `json:"engines,omitempty" doc:"Those of the server's own project."`
}

func (a *api) inspect(ctx context.Context, entries []*core.Entry) Inspection {
	caller := tool.CallerFrom(ctx)
	if !caller.Role.AtLeast(tool.RoleDeveloper) {
		return Inspection{}
	}
	inspection := Inspection{Origins: map[string]tool.Origin{}}
	for _, entry := range entries {
		inspection.Origins[entry.Name] = entry.Origin
	}
	if caller.Tenant == tool.DefaultTenant && caller.Agent == "" && a.Loaded != nil {
		inspection.Problems, inspection.Engines = a.Loaded.Problems(), a.Loaded.Engines()
	} else {
		inspection.Problems = a.Core.Problems(ctx)
	}
	return inspection
}
