package program

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"runtime"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	// launcherFlag makes this program the first process of a confined program's namespaces. When it ends, the kernel kills the rest.
	launcherFlag = "--toolrack-program"
	// planVariable holds the plan, which has secrets and so is no argument.
	planVariable = "TOOLRACK_PROGRAM"
	// hostSocket is the launcher's end of the lifeline.
	hostSocket = 3

	// scratch is the program's home and temporary folder. It is in memory, and no other process sees it.
	scratch = "/dev/shm"
	// proxyAddress is on the program's own loopback interface, which is all the network that it has.
	proxyAddress = "127.0.0.1:3128"
)

// A plan is what the launcher is told.
type plan struct {
	Command, Env, Readable []string
	ScratchSize            int64
}

func init() {
	if len(os.Args) != 2 || os.Args[1] != launcherFlag {
		return
	}
	started := make(chan int)
	go func() {
		// The walls go up around this thread alone, which passes them on to the program and ends with the goroutine.
		runtime.LockOSThread()
		var p plan
		err := json.Unmarshal([]byte(os.Getenv(planVariable)), &p)
		if err == nil {
			err = p.confine()
		}
		if err != nil {
			_, _ = unix.Write(hostSocket, []byte(err.Error()))
			os.Exit(1)
		}
		pid, err := syscall.ForkExec(p.Command[0], p.Command, &syscall.ProcAttr{Env: p.Env, Files: []uintptr{0, 1, 2}})
		if err != nil {
			fmt.Fprintf(os.Stderr, "cannot run %s: %v\n", p.Command[0], err)
			os.Exit(1)
		}
		started <- pid
	}()
	go func() {
		_, _ = os.NewFile(hostSocket, "host").Read(make([]byte, 1))
		os.Exit(1)
	}()
	os.Exit(reapUntil(<-started))
}

// reapUntil collects the processes that end, orphans too, and returns the program's status as a shell would.
func reapUntil(program int) int {
	for {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, 0, nil); {
		case pid == program && status.Signaled():
			return 128 + int(status.Signal())
		case pid == program:
			return status.ExitStatus()
		case err != nil && !errors.Is(err, unix.EINTR):
			return 1
		}
	}
}

// confine puts up the walls, and hands the host what it needs to serve the program.
func (p plan) confine() error {
	if err := p.mount(); err != nil {
		return fmt.Errorf("this machine does not let toolrack mount in a user namespace (%w)", err)
	}
	root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	proxy, err := listenOnLoopback()
	if err != nil {
		return fmt.Errorf("its network cannot be set up (%w)", err)
	}
	err = errors.Join(
		// The host may itself have been started with descriptors that it knows nothing of.
		unix.CloseRange(hostSocket, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC),
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if err != nil {
		return err
	}
	if err := p.restrictFiles(); err != nil {
		return fmt.Errorf("this kernel has no Landlock that works (%w)", err)
	}
	calls, err := loadFilter()
	if err != nil {
		return fmt.Errorf("this kernel's seccomp cannot hand system calls to toolrack (%w)", err)
	}
	defer unix.Close(calls)
	return unix.Sendmsg(hostSocket, []byte{0}, unix.UnixRights(calls, root, proxy), nil, 0)
}

// mount makes every file read-only, since Landlock would let modes, owners and times be changed.
func (p plan) mount() error {
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &attributes); err != nil {
		return err
	}
	const plain = unix.MS_NOSUID | unix.MS_NODEV
	return errors.Join(
		unix.Mount("proc", "/proc", "proc", plain|unix.MS_NOEXEC|unix.MS_RDONLY, ""),
		unix.Mount("tmpfs", scratch, "tmpfs", plain, fmt.Sprintf("mode=700,size=%d", p.ScratchSize)))
}

func listenOnLoopback() (int, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	loopback, _ := unix.NewIfreq("lo") // the name is short enough
	loopback.SetUint16(unix.IFF_UP)
	address := netip.MustParseAddrPort(proxyAddress)
	return socket, errors.Join(
		unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback),
		unix.Bind(socket, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}),
		unix.Listen(socket, unix.SOMAXCONN))
}

func (p plan) restrictFiles() error {
	// Version 1 would not let a file move between folders, and the library then gives up altogether.
	if version, err := landlocksys.LandlockGetABIVersion(); err != nil || version < 2 {
		return errors.New("it takes Linux 5.19 or later, with Landlock turned on")
	}
	rules := []landlock.Rule{landlock.RWDirs(scratch).WithRefer(), landlock.RODirs("/proc"), landlock.RWFiles("/dev/null", "/dev/zero")}
	for _, path := range p.Readable {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RODirs(path))
		} else if err == nil {
			rules = append(rules, landlock.ROFiles(path))
		}
	}
	// This version has no rules for the network, which the namespace takes care of.
	ruleset, _, err := landlock.V3.BestEffort().NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	return landlocksys.LandlockRestrictSelf(ruleset, 0)
}
