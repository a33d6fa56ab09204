package confine

import (
	"errors"
	"fmt"
	"os"
	"slices"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Walls say what is left to a process.
type Walls struct {
	// Data is the most bytes that it may have mapped for writing.
	Data int64
	// Readable are the files and folders that it may read and run, where they exist.
	Readable []string
	// Calls are the system calls that it may make beyond the basic ones. Those that this processor lacks are passed over.
	Calls   []string
	CallsIf []seccomp.NameWithConditions
}

// What the Go runtime needs. None of it reaches a file, a socket or another process.
var basicCalls = []string{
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

// Self gives up everything but what walls name, for good. A wall that the kernel lacks is left out; one that it has must stand.
func Self(walls Walls) error {
	if err := errors.Join(lowerLimit(unix.RLIMIT_DATA, uint64(walls.Data)), lowerLimit(unix.RLIMIT_CORE, 0)); err != nil {
		return err
	}
	var rules []landlock.Rule
	for _, path := range walls.Readable {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RODirs(path))
		} else if err == nil {
			rules = append(rules, landlock.ROFiles(path))
		}
	}
	if err := landlock.V6.BestEffort().Restrict(rules...); err != nil {
		return fmt.Errorf("landlock: %w", err)
	}
	if !hasSeccomp() {
		return nil
	}
	return seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: policy(walls)})
}

func lowerLimit(resource int, value uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	value = min(value, limit.Max)
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value})
}

// CallIf allows a system call when one of its arguments, counted from 0, passes a test.
func CallIf(name string, argument uint32, test seccomp.Operation, value uint64) seccomp.NameWithConditions {
	return seccomp.NameWithConditions{Name: name, Conditions: seccomp.ArgumentConditions{{Argument: argument, Operation: test, Value: value}}}
}

func policy(walls Walls) seccomp.Policy {
	processor, _ := arch.GetInfo("") // hasSeccomp has found it
	return seccomp.Policy{
		DefaultAction: seccomp.ActionErrno,
		Syscalls: []seccomp.SyscallGroup{
			// The C library falls back from clone3, whose flags a filter cannot see, to clone only on this error.
			{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}},
			{
				Action: seccomp.ActionAllow,
				Names: slices.DeleteFunc(slices.Concat(basicCalls, walls.Calls), func(name string) bool {
					_, exists := processor.SyscallNames[name]
					return !exists
				}),
				NamesWithCondtions: append(walls.CallsIf,
					CallIf("clone", 0, seccomp.BitsSet, unix.CLONE_THREAD),
					CallIf("tgkill", 0, seccomp.Equal, uint64(os.Getpid()))),
			},
		},
	}
}

func hasSeccomp() bool {
	_, err := arch.GetInfo("")
	return err == nil && seccomp.Supported()
}

func hasLandlock() bool {
	version, err := landlocksys.LandlockGetABIVersion()
	return err == nil && version > 0
}

// Whole says whether this kernel has both Landlock and seccomp, so that its wall holds native code too.
func Whole() bool { return hasLandlock() && hasSeccomp() }

// Describe says which walls stand around a worker on this machine.
func Describe() string {
	walls, lacking := "resource limits", ""
	if hasLandlock() {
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
