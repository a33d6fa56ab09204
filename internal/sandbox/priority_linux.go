package sandbox

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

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
