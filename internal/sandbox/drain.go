package sandbox

import (
	"bytes"
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

// drainTimeout bounds how long a shutdown waits for work on files that no call has waited for.
const drainTimeout = 2 * time.Second

func isFileStep(f wire.Frame) bool {
	op, _, _ := bytes.Cut(f.Head, []byte(" "))
	return f.Kind == wire.Request && hostapi.Lookup(string(op)).Is(hostapi.FileStep)
}

// drainFiles lets such work finish, as Node does before it exits: tools often end a stream and return at once.
// Each step may lead to another, so the worker is given turns until two in a row bring none.
func (w *Worker) drainFiles() {
	if w.fileStepsBegun.Load() == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	turn := Job{Subject: "shutting down", Head: []byte(`{"op":"turn"}`), Timeout: drainTimeout, CPU: drainTimeout}
	for quiet := 0; quiet < 2; quiet++ {
		ended := w.fileStepsEnded.Load()
		if outcome, err := w.Do(ctx, turn); err != nil || outcome.Failure != nil {
			return
		}
		if w.fileStepsBegun.Load() != ended {
			quiet = -1
		}
	}
}
