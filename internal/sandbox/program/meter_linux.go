package program

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	// A program is measured this often while it works, and while it rests.
	busySample, restSample = 50 * time.Millisecond, 500 * time.Millisecond
	// tick is the unit of the times in /proc.
	tick = 10 * time.Millisecond
)

// measure holds all of a program's processes together to its limits, until ctx ends. proc is its own /proc, which lists
// no others. The kernel's limits would not do: an rlimit is for one process's whole life, and a cgroup takes privileges.
func (m *meter) measure(ctx context.Context, proc *os.Root) {
	defer proc.Close()
	var used time.Duration
	for pause := busySample; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		total, memory := usageOf(proc.FS(), m.memory)
		spent := max(total-used, 0)
		used += spent
		m.charge(spent, pause, memory)
		if pause = restSample; spent > 0 {
			pause = busySample
		}
	}
}

// usageOf gives the time of the processes, those that have ended too, and their memory, which is exact only near limit.
func usageOf(proc fs.FS, limit int64) (used time.Duration, memory int64) {
	entries, _ := fs.ReadDir(proc, ".") // a program that has gone uses nothing
	var pids []string
	for _, entry := range entries {
		pid := entry.Name()
		if _, err := strconv.Atoi(pid); err != nil {
			continue
		}
		stat, _ := fs.ReadFile(proc, pid+"/stat")
		// proc_pid_stat(5) numbers the fields from 1, and the second is a name that may hold anything.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		field := func(number int) (value int64) {
			if number-3 < len(fields) {
				value, _ = strconv.ParseInt(fields[number-3], 10, 64)
			}
			return value
		}
		used += time.Duration(field(14)+field(15)+field(16)+field(17)) * tick
		// The first process is the launcher, whose times include those of the orphans that it has collected.
		if pid != "1" {
			pids, memory = append(pids, pid), memory+field(24)*int64(os.Getpagesize())
		}
	}
	if memory > limit {
		memory = 0
		for _, pid := range pids {
			memory += ownMemory(proc, pid)
		}
	}
	return used, memory
}

// ownMemory leaves out the pages of files, and shares those that a fork has in common. It is slow to find out.
func ownMemory(proc fs.FS, pid string) (size int64) {
	figures, _ := fs.ReadFile(proc, pid+"/smaps_rollup") // a process that has gone has none
	for line := range strings.Lines(string(figures)) {
		var name string
		var kilobytes int64
		if _, err := fmt.Sscan(line, &name, &kilobytes); err == nil && (name == "Pss_Anon:" || name == "Pss_Shmem:") {
			size += kilobytes << 10
		}
	}
	return size
}
