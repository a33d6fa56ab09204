package sandbox

import "time"

// OnV8 says whether the worker runs on that engine.
func (w *Worker) OnV8() bool { return w.options.V8 != nil }

// TimeUsed is the processor time of the worker's process so far, or 0 once it has ended.
func (w *Worker) TimeUsed() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reaped {
		return 0
	}
	return timeUsed(w.process.Cmd.Process.Pid)
}

func (w *Worker) tellOfLimit(limit string) {
	if w.options.PassedLimit != nil {
		w.options.PassedLimit(limit)
	}
}
