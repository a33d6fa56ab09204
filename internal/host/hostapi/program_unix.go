//go:build unix

package hostapi

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// A processGroup holds programs and their descendants. Its leader kills them all when its input ends, as it does when the
// host dies in any way. While the leader lives, the group's number cannot pass to strangers.
type processGroup struct {
	leader *exec.Cmd
	// life is the leader's input.
	life io.Closer
}

func newProcessGroup() (*processGroup, error) {
	leader := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")
	leader.Env, leader.Dir, leader.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true}
	life, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start /bin/sh, which ends a tool's programs if toolrack dies: %v", err) //nolint:errorlint // Its code is not the program's.
	}
	return &processGroup{leader, life}, nil
}

func (p *processGroup) start(command *exec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.leader.Process.Pid}
	return command.Start()
}

// id stands for a shell's process, which runs inside the host.
func (p *processGroup) id() int { return p.leader.Process.Pid }

// close kills all that is in the group. It is called once.
func (p *processGroup) close() {
	_ = syscall.Kill(-p.id(), syscall.SIGKILL)
	_ = p.life.Close()
	go func() { _ = p.leader.Wait() }()
}

func sendSignal(process *os.Process, name string) { _ = process.Signal(unix.SignalNum(name)) }

// fatalSignal returns the name and number of the signal that ended a process, if one did.
func fatalSignal(state *os.ProcessState) (string, int) {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return unix.SignalName(status.Signal()), int(status.Signal())
	}
	return "", 0
}
