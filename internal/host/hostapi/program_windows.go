package hostapi

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A processGroup is a job object, whose processes die when its handle closes, as it does when the host dies.
type processGroup struct{ job windows.Handle }

func newProcessGroup() (*processGroup, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	return &processGroup{job}, nil
}

func (p *processGroup) start(command *exec.Cmd) error {
	// cmd.exe reads a batch file's arguments as commands, and no quoting prevents that.
	isBatch := slices.Contains([]string{".bat", ".cmd"}, strings.ToLower(filepath.Ext(command.Path)))
	if isBatch && strings.ContainsAny(strings.Join(command.Args[1:], ""), "&|<>^%!\"\r\n") {
		return errors.New(`an argument of a batch file cannot hold a line break or any of & | < > ^ % ! "`)
	}
	if err := command.Start(); err != nil {
		return err
	}
	var assignErr error
	err := command.Process.WithHandle(func(handle uintptr) { assignErr = windows.AssignProcessToJobObject(p.job, windows.Handle(handle)) })
	// One that has ended already cannot be assigned, and cannot be killed either.
	if errors.Join(err, assignErr) != nil {
		_ = command.Process.Kill()
	}
	return nil
}

// id stands for a shell's process, which runs inside the host.
func (p *processGroup) id() int { return int(p.job) }

func (p *processGroup) close() { _ = windows.CloseHandle(p.job) }

func sendSignal(process *os.Process, _ string) { _ = process.Kill() }

func fatalSignal(*os.ProcessState) (string, int) { return "", 0 }
