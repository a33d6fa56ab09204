package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

func TestBurningWorkersGiveWay(t *testing.T) {
	throttle := &Throttle{}
	var all unix.CPUSet
	must(t, unix.SchedGetaffinity(os.Getpid(), &all))
	has := func(w *impostor, policy uint32, cores unix.CPUSet) bool {
		var now unix.CPUSet
		attributes, err := unix.SchedGetAttr(w.process.Cmd.Process.Pid, 0)
		must(t, errors.Join(err, unix.SchedGetaffinity(w.process.Cmd.Process.Pid, &now)))
		return attributes.Policy == policy && now == cores
	}
	spinner := func() *impostor {
		return impersonate(t, exec.Command("sh", "-c", "while :; do :; done"), Options{Throttle: throttle})
	}
	burn := func(w *impostor, until priority, end wire.Frame) {
		id, outcome := w.begin(t.Context(), "alpha")
		for poll, reached := time.Tick(time.Millisecond), false; !reached; <-poll {
			w.mu.Lock()
			reached = w.burn.priority >= until
			w.mu.Unlock()
			if len(outcome) > 0 {
				t.Fatalf("the worker never came to the priority %d", until)
			}
		}
		if !has(w, map[priority]uint32{aside: unix.SCHED_NORMAL, low: unix.SCHED_BATCH}[until], withoutReserve(all)) {
			t.Errorf("the priority %d has not reached the process", until)
		}
		end.ID = id
		w.say(end)
		<-outcome
	}
	result, limit := wire.Frame{Kind: wire.Result}, wire.Frame{Kind: wire.Limit, Head: []byte(wire.LimitCPU)}

	w := spinner()
	if burn(w, aside, result); !has(w, unix.SCHED_NORMAL, all) {
		t.Error("a worker whose call has ended did not get its cores back")
	}
	burn(w, low, limit)
	for range mostStrikes - 1 {
		if w = spinner(); !has(w, unix.SCHED_NORMAL, withoutReserve(all)) {
			t.Error("the next worker did not start aside")
		}
		burn(w, aside, limit)
	}
	if w = spinner(); !has(w, unix.SCHED_BATCH, withoutReserve(all)) {
		t.Error("an offender's worker did not start low")
	}
	if burn(w, low, result); w.Usable() || throttle.strikes.Load() != 0 {
		t.Error("a call that kept its limits did not earn the toolset a fresh start")
	}
}

func TestReservedCores(t *testing.T) {
	for count, want := range map[int]int{1: 1, 2: 1, 4: 3, 64: 48} {
		var cores unix.CPUSet
		for i := range count {
			cores.Set(2 * i)
		}
		if left := withoutReserve(cores); left.Count() != want {
			t.Errorf("of %d cores, %d are left, want %d", count, left.Count(), want)
		}
	}
}
