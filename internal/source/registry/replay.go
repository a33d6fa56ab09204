package registry

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

const (
	// replayTime is how long each of the two versions has for all the calls.
	replayTime = 25 * time.Second
	// maxReplays bounds those in a process, since each holds a toolset's recordings and a worker. One tenant gets three.
	maxReplays = 4
)

// Recordings says whether a toolset's calls are being recorded, and how many are kept.
type Recordings struct {
	Toolset string `json:"toolset"`
	On      bool   `json:"on"`
	Calls   int    `json:"calls"`
}

// A Replay is what a version would have done with the recorded calls.
type Replay struct {
	Toolset string `json:"toolset"`
	Version int    `json:"version"`
	// Against is the live version, which was the control.
	Against int `json:"against"`
	// Calls is the sum of the next four. The live version does not reproduce those that are NotReplayable,
	// and there was no time for those that are Skipped.
	Calls         int `json:"calls"`
	Same          int `json:"same"`
	Changed       int `json:"changed"`
	NotReplayable int `json:"notReplayable"`
	Skipped       int `json:"skipped"`
	// Differences has the calls that changed, and the control's for those that are not replayable, oldest first.
	Differences []replay.Verdict `json:"differences"`
}

// SetRecording starts or stops keeping a toolset's calls. Stopping deletes those that were kept.
func (r *Registry) SetRecording(ctx context.Context, name string, on bool) (Recordings, error) {
	action := "stop"
	if on {
		action = "start"
	}
	err := r.manage(ctx, "turn recording on or off", func(e edit) error {
		if _, err := findToolset(ctx, e.Tx, e.caller, name); err != nil {
			return err
		}
		if changed, err := e.Exec(ctx, replayQueries.Get(action), e.caller.Tenant, name); err != nil || changed == 0 {
			return err
		}
		return e.record(ctx, "recording."+action, name, nil)
	})
	if err != nil {
		return Recordings{}, err
	}
	return r.Recordings(ctx, name)
}

// readRecorded runs do for one who may read all calls, with those of this process written.
func (r *Registry) readRecorded(ctx context.Context, do func(*store.Tx, tool.Caller) error) error {
	caller, err := authorise(ctx, tool.RoleManager, "read recorded calls")
	if err != nil {
		return err
	}
	r.recordings.flush(true)
	return r.db.Read(ctx, func(tx *store.Tx) error { return do(tx, caller) })
}

// Recordings tells a manager what is kept of a toolset.
func (r *Registry) Recordings(ctx context.Context, name string) (Recordings, error) {
	state := Recordings{Toolset: name}
	err := r.readRecorded(ctx, func(tx *store.Tx, caller tool.Caller) (err error) {
		if _, err = findToolset(ctx, tx, caller, name); err != nil {
			return err
		}
		if state.On, err = isRecorded(ctx, tx, toolsetKey{caller.Tenant, name}); err == nil {
			state.Calls, _, err = store.One(ctx, tx, replayQueries.Get("count"), store.Column[int], caller.Tenant, name, keptSince())
		}
		return err
	})
	return state, err
}

// Replay runs a version against a toolset's recorded calls, for a manager. It has no effects, and can take a minute.
// It fails with [tool.Conflict] where recording is off, or no version is live.
func (r *Registry) Replay(ctx context.Context, name string, number int) (Replay, error) {
	caller, err := authorise(ctx, tool.RoleManager, "read recorded calls")
	if err != nil {
		return Replay{}, err
	}
	if !r.replays.Take(caller.Tenant, 1) {
		failure := tool.Errorf(tool.Unavailable, "too many replays are running. Try again when one has ended")
		failure.RetryAfter = replayTime
		return Replay{}, failure
	}
	defer r.replays.Give(caller.Tenant, 1)
	var live, candidate liveVersion
	var files [][]byte
	err = r.readRecorded(ctx, func(tx *store.Tx, caller tool.Caller) (err error) {
		var t Toolset
		if t, candidate, err = readRunnable(ctx, tx, caller, name, number); err != nil {
			return err
		}
		if on, err := isRecorded(ctx, tx, toolsetKey{caller.Tenant, name}); err != nil {
			return err
		} else if !on {
			return tool.Errorf(tool.Conflict, "the calls of %s are not being recorded. To start: toolrack toolsets record %[1]s", name)
		} else if t.Live == 0 {
			return tool.Errorf(tool.Conflict, "%s has no live version, so it has had no calls", name)
		}
		if _, live, err = readRunnable(ctx, tx, caller, name, t.Live); err == nil {
			files, err = store.All(ctx, tx, replayQueries.Get("recordings"), store.Column[[]byte], caller.Tenant, name, keptSince())
		}
		return err
	})
	if err != nil {
		return Replay{}, err
	}
	groups, unreadable := byWorker(files)
	control, err := r.replayAlone(ctx, live, groups)
	if err != nil {
		return Replay{}, err
	}
	trial, err := r.replayAlone(ctx, candidate, groups)
	if err != nil {
		return Replay{}, err
	}
	report := Replay{
		Toolset: name, Version: number, Against: live.version.Number,
		Calls: len(files), NotReplayable: unreadable, Differences: []replay.Verdict{},
	}
	for i := range control {
		report.add(control[i], trial[i])
	}
	slices.SortFunc(report.Differences, func(a, b replay.Verdict) int { return strings.Compare(a.ID, b.ID) })
	return report, nil
}

func (p *Replay) add(control, trial replay.Verdict) {
	switch {
	case control.Status == replay.Changed:
		control.Status = replay.NotReplayable
		p.NotReplayable, p.Differences = p.NotReplayable+1, append(p.Differences, control)
	case control.Status == replay.Skipped || trial.Status == replay.Skipped:
		p.Skipped++
	case trial.Status == replay.Same:
		p.Same++
	default:
		p.Changed, p.Differences = p.Changed+1, append(p.Differences, trial)
	}
}

func readRunnable(ctx context.Context, tx *store.Tx, caller tool.Caller, name string, number int) (Toolset, liveVersion, error) {
	t, v, err := findVersion(ctx, tx, caller, name, number)
	runnable := liveVersion{id: v.id, version: upload.Version{Toolset: name, Number: number}}
	if err == nil {
		runnable.version.Summary, err = readSummary(ctx, tx, v.id)
	}
	return t, runnable, err
}

// byWorker puts together the calls that shared a worker, and so its module state.
// One that a newer server has written is unreadable.
func byWorker(files [][]byte) (groups []*replay.Recording, unreadable int) {
	byKey := map[workers.Key]*replay.Recording{}
	for _, file := range files {
		recording, err := replay.Decode(file)
		if err != nil || len(recording.Calls) != 1 {
			unreadable++
			continue
		}
		key := workers.KeyOf(recording.Calls[0].Caller)
		if byKey[key] == nil {
			byKey[key] = &replay.Recording{Format: replay.Format}
			groups = append(groups, byKey[key])
		}
		byKey[key].Calls = append(byKey[key].Calls, recording.Calls[0])
	}
	return groups, unreadable
}

// replayAlone replays calls in a catalogue of their own, which has no audit log, quota or middleware.
func (r *Registry) replayAlone(ctx context.Context, v liveVersion, groups []*replay.Recording) (verdicts []replay.Verdict, err error) {
	version := r.open(tool.CallerFrom(ctx).Tenant, v).version
	stored := version.Secrets
	// Code that nobody has approved sees no secret, whatever it asks for.
	version.Secrets = func(ctx context.Context) (map[string]upload.Secret, error) {
		secrets, err := stored(ctx)
		for name, secret := range secrets {
			secrets[name] = upload.Secret{Value: rand.Text(), Hosts: secret.Hosts}
		}
		return secrets, err
	}
	double, catalogue := r.options.Uploads.Open(version), core.New(core.Options{Replaying: replay.Playing})
	defer double.Drain()
	catalogue.Replace(core.NewSource(core.KindRegistry, tool.Audience{}, double.Tools()))

	limited, cancel := context.WithTimeout(ctx, replayTime)
	defer cancel()
	for _, group := range groups {
		verdicts = append(verdicts, replay.Run(limited, group, func(ctx context.Context, call *replay.Call) error {
			_, failure := catalogue.Call(ctx, core.Request{Tool: call.Tool, Input: call.Input, Approved: call.Approved})
			// Want of a worker is no difference between versions.
			if failure != nil && ctx.Err() == nil && !replay.Began(ctx) && tool.AsError(failure).Code == tool.Unavailable {
				err = fmt.Errorf("replaying version %d: %w", version.Number, failure)
				cancel()
			}
			return failure
		})...)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return verdicts, err
}
