package v8

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack/internal/sandbox/confine"
	"github.com/toolrack/toolrack/internal/sandbox/launch"
)

// launcherFlag makes this program confine itself, and then become Deno. The kernel's limits outlast that change.
const launcherFlag = "--toolrack-v8"

// walls are what the launcher is told.
type walls struct {
	Host   int
	Memory int64
	Addons []string
}

func start(options Options, args, env []string) (*launch.Process, error) {
	if len(options.Addons) > 0 && !confine.Whole() {
		return nil, errors.New("native addons need a kernel with both Landlock and seccomp. Take native out of [allow] to run without them")
	}
	told, err := json.Marshal(walls{os.Getpid(), options.Memory, options.Addons})
	if err != nil {
		return nil, err
	}
	var process *launch.Process
	started := make(chan struct{})
	lastingThread() <- func() {
		defer close(started)
		process, err = launch.Self(slices.Concat([]string{launcherFlag, string(told), options.Deno}, args), env)
	}
	<-started
	return process, err
}

// lastingThread runs functions on a thread that ends only with this process. The kernel kills a worker when the thread
// that started it ends, and Go ends any thread that some goroutine leaves locked.
var lastingThread = sync.OnceValue(func() chan<- func() {
	tasks := make(chan func())
	go func() {
		runtime.LockOSThread()
		for task := range tasks {
			task()
		}
	}()
	return tasks
})

func init() {
	if len(os.Args) > 3 && os.Args[1] == launcherFlag {
		fmt.Fprintln(os.Stderr, "cannot start Deno:", becomeDeno(os.Args[2], os.Args[3:]))
		os.Exit(1)
	}
}

// What Deno, V8 and native addons need. Files are left to Landlock, and nothing here reaches a socket or another process.
var denoCalls = []string{
	"execve", "arch_prctl", "set_tid_address", "prctl", "uname", "sysinfo", "getrusage", "times", "membarrier", "getcpu",
	"getppid", "getuid", "geteuid", "getgid", "getegid", "clock_getres", "time", "getpriority", "sched_getparam", "sched_getscheduler",
	"open", "openat", "access", "faccessat", "faccessat2", "stat", "lstat", "fstat", "newfstatat", "fstatat", "statx", "fstatfs",
	"readlink", "readlinkat", "getcwd", "getdents64", "lseek", "pread64", "readv", "writev", "dup", "dup2", "dup3", "pipe", "pipe2",
	"poll", "ppoll", "epoll_wait", "epoll_pwait2", "timerfd_create", "timerfd_settime", "recvfrom",
	"pkey_alloc", "pkey_free", "pkey_mprotect",
}

// fionbio is the ioctl that makes a descriptor non-blocking.
const fionbio = 0x5421

// systemFiles are those that the dynamic linker, the time zone and V8's sizing need.
var systemFiles = []string{
	"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo",
	"/proc/self", "/proc/meminfo", "/sys/devices/system/cpu/online", "/dev/urandom", "/dev/null",
}

// becomeDeno returns only if it fails.
func becomeDeno(told string, command []string) error {
	runtime.LockOSThread()
	var w walls
	if err := json.Unmarshal([]byte(told), &w); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return fmt.Errorf("cannot tie it to its host: %w", err)
	}
	if os.Getppid() != w.Host {
		return errors.New("its host has gone")
	}
	if err := os.Chdir("/"); err != nil {
		return err
	}
	// A build of Deno from a package manager has its libraries beside it.
	readable := slices.Concat(systemFiles, w.Addons, []string{command[0], filepath.Join(command[0], "../../lib")})
	if len(w.Addons) > 0 {
		// Addons such as DuckDB fail if one of these is there but cannot be read.
		readable = append(readable, confine.LimitFiles()...)
	}
	env := append(os.Environ(), libraryPath(w.Addons)...)
	err := confine.Self(confine.Walls{
		// The host keeps the limit. This is for when it cannot, and leaves room for all that V8 only reserves.
		Data:     2*w.Memory + 4<<30,
		Readable: readable,
		Calls:    denoCalls,
		CallsIf: []seccomp.NameWithConditions{
			confine.CallIf("prlimit64", 0, seccomp.Equal, 0),
			// A pair of datagram sockets could be pointed at any other.
			confine.CallIf("socketpair", 1, seccomp.BitsNotSet, unix.SOCK_DGRAM),
			confine.CallIf("ioctl", 1, seccomp.Equal, fionbio),
		},
	})
	if err != nil {
		return err
	}
	return unix.Exec(command[0], command, env)
}

// libraryPath leads an addon to the shared libraries of another package, which npm would have put beside it.
// The launcher must not have this variable, since it would load them before it is confined.
func libraryPath(addons []string) []string {
	var folders []string
	for _, addon := range addons {
		for _, folder := range []string{addon, filepath.Join(addon, "lib")} {
			entries, _ := os.ReadDir(folder) // many have no lib
			if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.Contains(entry.Name()+".", ".so.") }) {
				folders = append(folders, folder)
			}
		}
	}
	if len(folders) == 0 {
		return nil
	}
	return []string{"LD_LIBRARY_PATH=" + strings.Join(folders, ":")}
}
