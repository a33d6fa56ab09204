package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// timeUsed is the processor time of all a process's threads.
func timeUsed(pid int) time.Duration {
	var now unix.Timespec
	// This is the clock that clock_getcpuclockid(3) gives. It fails only for a process that has gone.
	_ = unix.ClockGettime(int32(^pid<<3|2), &now)
	return time.Duration(now.Nano())
}

// prioritize gives each thread a priority, and those that they start inherit it. Where the system refuses, the limits still hold.
func prioritize(pid int, to priority) {
	var cores unix.CPUSet
	if unix.SchedGetaffinity(os.Getpid(), &cores) != nil {
		return
	}
	if to > usual {
		cores = withoutReserve(cores)
	}
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		id, err := strconv.Atoi(thread.Name())
		if err != nil {
			continue
		}
		if _ = unix.SchedSetaffinity(id, &cores); to == low {
			_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: 10}, 0)
		}
	}
}

// withoutReserve takes away a quarter of the cores, and at least one of several.
func withoutReserve(cores unix.CPUSet) unix.CPUSet {
	kept := max(cores.Count()*3/4, 1)
	for core := 0; cores.Count() > kept; core++ {
		cores.Clear(core)
	}
	return cores
}
