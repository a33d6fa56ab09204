package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// used is the processor time of all the process's threads.
func (p *process) used() time.Duration {
	var now unix.Timespec
	// This is the clock that clock_getcpuclockid(3) gives. It fails only for a process that has gone.
	_ = unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|2), &now)
	return time.Duration(now.Nano())
}

// lower sets each thread, and those that they start inherit it. Where the system refuses, the limits still hold.
func (p *process) lower(to priority) {
	attributes := unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: 10}
	if to == idle {
		attributes.Policy = unix.SCHED_IDLE
	}
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.cmd.Process.Pid))
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = unix.SchedSetAttr(id, &attributes, 0)
		}
	}
}
