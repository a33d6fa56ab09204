package sandbox

import (
	"fmt"
	"os"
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

// memoryUsed is what a process holds in memory, less the pages of files, which it shares with others.
func memoryUsed(pid int) int64 {
	var size, resident, shared int64
	figures, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // a process that has gone uses none
	_, _ = fmt.Sscan(string(figures), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}
