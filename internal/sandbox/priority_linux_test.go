package sandbox

import (
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

func TestBurningWorkersGiveWay(t *testing.T) {
	conduct := &Conduct{}
	burning := func(policy uint32) (*impostor, uint32, <-chan Outcome) {
		w := impersonate(t, exec.Command("sh", "-c", "while :; do :; done"), Options{Conduct: conduct})
		id, outcome := w.begin(t.Context(), "ada")
		for poll := time.Tick(burnCheck); ; <-poll {
			if now, err := unix.SchedGetAttr(w.process.cmd.Process.Pid, 0); err != nil || len(outcome) > 0 {
				t.Fatalf("the worker never got the policy %d: %v", policy, err)
			} else if now.Policy == policy {
				return w, id, outcome
			}
		}
	}
	for range mostStrikes {
		w, id, outcome := burning(unix.SCHED_BATCH)
		w.say(wire.Frame{Kind: wire.Limit, ID: id, Head: []byte(wire.LimitCPU)})
		<-outcome
	}
	w, id, outcome := burning(unix.SCHED_IDLE)
	w.say(wire.Frame{Kind: wire.Result, ID: id})
	<-outcome
	if w.Usable() || conduct.strikes.Load() != 0 {
		t.Error("a call that kept its limits did not earn the toolset a fresh start")
	}
}
