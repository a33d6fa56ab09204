//go:build !linux

package sandbox

import (
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// timeUsed is the processor time of all a process's threads, or 0 for one that has gone.
func timeUsed(pid int) time.Duration {
	times, err := (&process.Process{Pid: int32(pid)}).Times()
	if err != nil {
		return 0
	}
	return time.Duration((times.User + times.System) * float64(time.Second))
}

// memoryUsed is what a process holds in memory, or 0 for one that has gone.
func memoryUsed(pid int) int64 {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return int64(memory.RSS)
}
