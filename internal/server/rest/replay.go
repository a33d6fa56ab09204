package rest

import (
	"context"

	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/tool"
)

// A RecordingSwitch turns the recording of a toolset's calls on or off.
type RecordingSwitch struct {
	On bool `json:"on" doc:"Turning it off deletes the recorded calls."`
}

func (a *api) replayRoutes() {
	route(a, tool.RoleManager, op("GET /v1/toolsets/{name}/recording", "getRecording", "Tell whether a toolset's calls are recorded"),
		func(ctx context.Context, in *byName) (*response[registry.Recordings], error) {
			return respond(a.Registry.Recordings(ctx, in.Name))
		})
	route(a, tool.RoleManager, op("PUT /v1/toolsets/{name}/recording", "setRecording", "Start or stop recording a toolset's calls"),
		func(ctx context.Context, in *namedBody[RecordingSwitch]) (*response[registry.Recordings], error) {
			return respond(a.Registry.SetRecording(ctx, in.Name, in.Body.On))
		})
	route(a, tool.RoleManager, op("POST /v1/toolsets/{name}/versions/{n}/replay", "replayVersion", "Run a version against the recorded calls"),
		func(ctx context.Context, in *byVersion) (*response[registry.Replay], error) {
			return respond(a.Registry.Replay(ctx, in.Name, in.Number))
		})
}
