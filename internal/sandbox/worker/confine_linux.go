package worker

import (
	"errors"
	"fmt"
	"os"
	"time"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack/internal/sandbox/engine"
)

// goMemory is room for Go's own heap and stack, beside the engine's.
const goMemory = 512 << 20

// What the Go runtime and the engine need. None of it reaches a file, a socket or another process.
var allowedCalls = []string{
	"read", "write", "close", "fcntl",
	"mmap", "munmap", "mprotect", "mremap", "madvise", "brk",
	"futex", "nanosleep", "clock_nanosleep", "sched_yield", "sched_getaffinity", "restart_syscall",
	"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack",
	"getpid", "gettid", "getrandom", "clock_gettime", "gettimeofday",
	"epoll_create1", "epoll_ctl", "epoll_pwait", "eventfd2",
	"exit", "exit_group",
	// For the threads of a program that links the C library.
	"set_robust_list", "rseq",
}

// confine gives up everything that the worker will not need. A wall that the kernel lacks is left out; one that it has must stand.
func confine(vm *engine.VM, memory int64) error {
	// Started as /proc/self/exe, it would be listed as "exe". The name is only a courtesy.
	_ = os.WriteFile("/proc/self/comm", []byte("toolrack-worker"), 0)
	vm.LoadTimeZone()
	_ = time.Local.String() // loads the zone while files can still be opened
	// The engine's allocator holds up to twice what it counts.
	if err := errors.Join(lowerLimit(unix.RLIMIT_DATA, uint64(3*memory+goMemory)), lowerLimit(unix.RLIMIT_CORE, 0)); err != nil {
		return err
	}
	if err := landlock.V6.BestEffort().Restrict(); err != nil {
		return fmt.Errorf("landlock: %w", err)
	}
	if !hasSeccomp() {
		return nil
	}
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: policy()})
}

func lowerLimit(resource int, value uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	value = min(value, limit.Max)
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value})
}

func policy() seccomp.Policy {
	when := func(name string, operation seccomp.Operation, value uint64) seccomp.NameWithConditions {
		return seccomp.NameWithConditions{Name: name, Conditions: seccomp.ArgumentConditions{{Argument: 0, Operation: operation, Value: value}}}
	}
	return seccomp.Policy{
		DefaultAction: seccomp.ActionErrno,
		Syscalls: []seccomp.SyscallGroup{
			// The C library falls back from clone3, whose flags a filter cannot see, to clone only on this error.
			{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}},
			{
				Action: seccomp.ActionAllow,
				Names:  allowedCalls,
				NamesWithCondtions: []seccomp.NameWithConditions{
					when("clone", seccomp.BitsSet, unix.CLONE_THREAD),
					when("tgkill", seccomp.Equal, uint64(os.Getpid())),
				},
			},
		},
	}
}

func hasSeccomp() bool {
	_, err := arch.GetInfo("")
	return err == nil && seccomp.Supported()
}

// Confinement says which walls stand around a worker on this machine.
func Confinement() string {
	walls, lacking := "resource limits", ""
	if version, err := landlocksys.LandlockGetABIVersion(); err == nil && version > 0 {
		walls += ", Landlock"
	} else {
		lacking += "; this kernel has no Landlock"
	}
	if hasSeccomp() {
		walls += ", seccomp"
	} else {
		lacking += "; this kernel has no seccomp"
	}
	return "a separate process whose JavaScript has no I/O, confined by " + walls + lacking
}
