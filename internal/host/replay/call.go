package replay

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/tool"
)

// A Mode says whether a context's calls are recorded or replayed. At most one of its parts is set.
type Mode struct {
	Recorder *Recorder
	Player   *Player
}

type modeKey struct{}

// ModeOf returns the context's mode, which is zero for an ordinary call.
func ModeOf(ctx context.Context) Mode {
	mode, _ := ctx.Value(modeKey{}).(Mode)
	return mode
}

// Playing says whether the context's calls are replayed.
func Playing(ctx context.Context) bool { return ModeOf(ctx).Player != nil }

// Without returns a context whose calls are neither recorded nor replayed.
func Without(ctx context.Context) context.Context { return context.WithValue(ctx, modeKey{}, Mode{}) }

// An ActiveCall is one call that is being recorded or replayed, as the toolset that runs it sees it.
type ActiveCall struct {
	// ID is the call's id for the tool.
	ID    string
	Fixed *Fixed
	Tap   hostapi.Tap
	// End is given the call's result or its failure, as they came from the worker.
	End func(tool.Result, *tool.Error)
}

// Fixed is the runtime's type of that name.
type Fixed struct {
	Now    int64  `json:"now"`
	Seed   string `json:"seed"`
	Replay *Clock `json:"replay,omitempty"`
}

// An Environment is what differs between the places where one toolset runs. A recording has it by name.
type Environment struct {
	Guard *guard.Guard
	// Dir is the project's folder, or empty where that is the same everywhere.
	Dir string
	// CheckGrants makes a difference of a recorded request that the guard would now refuse.
	CheckGrants bool
}

const dirMarker = "{{dir}}"

// dirIn is the folder as it is spelled in text.
func (s Environment) dirIn(text []byte) []byte {
	if !strings.ContainsAny(s.Dir, `\"`) || !json.Valid(text) {
		return []byte(s.Dir)
	}
	quoted := jsonvalue.Compact(s.Dir)
	return []byte(quoted[1 : len(quoted)-1])
}

// name returns text as a recording has it.
func (s Environment) name(text []byte, paths bool) []byte {
	text = s.Guard.NameSecrets(text)
	if paths && len(s.Dir) > 1 && len(text) > 0 {
		text = bytes.ReplaceAll(text, s.dirIn(text), []byte(dirMarker))
	}
	return text
}

func (s Environment) restore(text []byte, paths bool) []byte {
	if paths && s.Dir != "" && len(text) > 0 {
		text = bytes.ReplaceAll(text, []byte(dirMarker), s.dirIn(text))
	}
	return s.Guard.RestoreSecrets(text)
}

// convert returns an exchange with every text passed through [Environment.name] or [Environment.restore].
func convert(x Exchange, through func(text []byte, paths bool) []byte) Exchange {
	paths := x.is(hostapi.HasPaths)
	x.Args, x.Body = through(x.Args, paths), through(x.Body, paths)
	x.Answer, x.AnswerBody = through(x.Answer, paths), through(x.AnswerBody, paths)
	if x.Error != nil {
		failure := *x.Error
		for _, text := range []*string{&failure.Message, &failure.Path, &failure.Dest, &failure.Hostname} {
			*text = string(through([]byte(*text), paths))
		}
		x.Error = &failure
	}
	return x
}

func (s Environment) outcome(result tool.Result, failure *tool.Error) Outcome {
	if failure != nil {
		return Outcome{Code: failure.Code, Error: string(s.name([]byte(failure.Message), true))}
	}
	o := Outcome{Result: asJSON(s.name(result.Value, true)), Data: s.name(result.Data, true), ForModel: s.name(result.ForModel, true)}
	for _, file := range result.Attachments {
		o.Files = append(o.Files, string(s.name(fmt.Appendf(nil, "%s %s sha256:%x", file.Name, file.MediaType, sha256.Sum256(file.Data)), true)))
	}
	return o
}

// asJSON quotes text from a worker that should have been JSON and is not.
func asJSON(text []byte) json.RawMessage {
	if len(text) == 0 || json.Valid(text) {
		return text
	}
	quoted, _ := json.Marshal(string(text)) // A string always encodes.
	return quoted
}

// Live is the tap that serves every request, and notes nothing.
type Live struct{}

// Pass implements [hostapi.Tap].
func (Live) Pass(request hostapi.Request, serve func() hostapi.Answer, deliver func(hostapi.Answer)) {
	serveNow(request, serve, deliver)
}

// serveNow does a request for real.
func serveNow(request hostapi.Request, serve func() hostapi.Answer, deliver func(hostapi.Answer)) {
	if request.Notice {
		serve()
		return
	}
	go func() { deliver(serve()) }()
}
