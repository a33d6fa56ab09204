package program

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox/launch"
)

// nobody is who root is to its programs, so that they start with no capabilities.
const nobody = 65534

func startConfined(ctx context.Context, command *exec.Cmd, spec Spec, limits *meter) error {
	dir := spec.Grants.Dir
	programs, err := programsOf(ctx, dir, command.Path)
	if err != nil {
		return err
	}
	command.Args[0] = programs[0]
	installed := findInstallation(programs)
	data := spec.Grants.Protected.Data()
	for _, private := range []string{dir, data.Database, data.Key} {
		if private != "" && (installed.has(guard.Real(private)) || guard.Within(scratch, guard.Real(private))) {
			return cannotConfine(private + " lies in a folder of the system or of the interpreter")
		}
	}
	spec.Grants.Protected = protecting{spec.Grants.Protected, installed}
	g := guard.New(spec.Grants)

	lifeline, handed, err := startLauncher(ctx, command, plan{
		Command: command.Args, Env: confinedEnv(programs[len(programs)-1], spec.Env), Readable: installed, ScratchSize: g.Limits().Memory,
	})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = lifeline.Close() })
	limits.memory = g.Limits().Memory
	proc, err := os.OpenRoot(fmt.Sprintf("/proc/self/fd/%d/proc", handed[1]))
	if err != nil {
		_ = errors.Join(lifeline.Close(), command.Wait(), unix.Close(handed[0]), unix.Close(handed[1]), unix.Close(handed[2]))
		return cannotConfine("its processes cannot be measured: " + err.Error())
	}
	go limits.measure(ctx, proc)
	files := &fileServer{guard: g, installed: installed, denied: spec.Denied, calls: handed[0], root: handed[1], listable: []string{dir}}
	for _, script := range guard.Scripts(dir, spec.Command) {
		files.listable = append(files.listable, filepath.Dir(guard.Real(script)))
	}
	go files.serve()
	go func() {
		socket := os.NewFile(uintptr(handed[2]), "proxy")
		defer socket.Close()
		if listener, err := net.FileListener(socket); err == nil {
			hostapi.ServeProxy(ctx, listener, g, spec.Reached, func(denial *guard.Denial) { spec.Denied(Refusal{denial, "403"}) })
		}
	}()
	return nil
}

func confinedEnv(interpreter string, granted map[string]string) []string {
	base := guard.BaseEnv()
	const proxy = "http://" + proxyAddress
	return environment(base, map[string]string{
		"PATH": filepath.Dir(interpreter) + ":" + base["PATH"], "HOME": scratch, "TMPDIR": scratch,
		"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "http_proxy": proxy, "https_proxy": proxy, "NODE_USE_ENV_PROXY": "1",
		// Python would try to write beside every module, and each try would be a denial.
		"PYTHONDONTWRITEBYTECODE": "1",
	}, granted)
}

// startLauncher turns command into the launcher, and starts it in namespaces of its own. It returns the descriptors that
// the launcher hands over, and a socket whose closing ends the launcher.
func startLauncher(ctx context.Context, command *exec.Cmd, p plan) (lifeline *net.UnixConn, handed []int, err error) {
	if command.Path, err = launch.Executable(); err != nil {
		return nil, nil, err
	}
	lifeline, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	told, _ := json.Marshal(p) // it has only text and numbers
	command.Args, command.ExtraFiles = []string{"toolrack", launcherFlag}, []*os.File{theirs}
	command.Env = []string{"GOMAXPROCS=1", planVariable + "=" + string(told)}
	self := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: cmp.Or(id, nobody), HostID: id, Size: 1}}
	}
	command.SysProcAttr = &syscall.SysProcAttr{
		Setsid:      true,
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC,
		UidMappings: self(os.Geteuid()), GidMappings: self(os.Getegid()),
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN},
	}
	err = command.Start()
	_ = theirs.Close()
	if err != nil {
		_ = lifeline.Close()
		return nil, nil, cannotConfine(fmt.Sprintf("this machine does not let toolrack make user namespaces (%v)", err))
	}
	defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })()
	if handed, err = receive(lifeline); err != nil {
		_ = lifeline.Close()
		_ = command.Wait()
		return nil, nil, cannotConfine(err.Error())
	}
	return lifeline, handed, nil
}

func socketPair() (*net.UnixConn, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "launcher"), os.NewFile(uintptr(pair[1]), "host")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// receive reads the launcher's one message, which has either its descriptors or the cause of its failure.
func receive(lifeline *net.UnixConn) ([]int, error) {
	text, control := make([]byte, 1<<10), make([]byte, 1<<7)
	size, controlSize, _, _, err := lifeline.ReadMsgUnix(text, control)
	if err != nil {
		return nil, fmt.Errorf("its launcher ended: %w", err)
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	if err != nil || len(messages) == 0 {
		return nil, errors.New(string(text[:size]))
	}
	handed, err := unix.ParseUnixRights(&messages[0])
	if err == nil && len(handed) != 3 {
		err = unix.EMFILE
	}
	return handed, err
}
