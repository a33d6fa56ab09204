package program

import (
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const (
	// refusedCalls reach other processes, the mounts, the user's keys, or files and sockets by a way around this filter.
	refusedCalls = `ptrace process_vm_readv process_vm_writev pidfd_getfd unshare setns chroot pivot_root
		mount umount2 mount_setattr move_mount open_tree fsopen fsconfig fsmount fspick open_by_handle_at
		keyctl add_key request_key bpf perf_event_open userfaultfd fanotify_init syslog`
	// absentCalls have older forms, to which programs fall back and whose arguments a filter can see.
	absentCalls = "clone3 openat2 io_uring_setup"
	// firstUnknownCall is fchmodat2. It and all that Linux has gained since are absent too.
	firstUnknownCall = 452

	// These are offsets in struct seccomp_data. That of an argument is of its lower half.
	numberOffset, processorOffset, argumentsOffset = 0, 4, 16

	allow, refuse, absent = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM), unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

// filter is written out here because the workers' library lets a foreign processor's calls through when the default is to allow.
func filter(processor *arch.Info) []bpf.Instruction {
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	argument := func(n uint32) []bpf.Instruction { return []bpf.Instruction{load(argumentsOffset + 8*n)} }
	answer := func(steps []bpf.Instruction, test bpf.JumpTest, value, action uint32) []bpf.Instruction {
		return append(steps, bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, bpf.RetConstant{Val: action})
	}
	steps := answer([]bpf.Instruction{load(processorOffset)}, bpf.JumpNotEqual, uint32(processor.ID), absent)
	steps = answer(append(steps, load(numberOffset)), bpf.JumpGreaterOrEqual, firstUnknownCall, absent)
	// on answers a call by its tests, and otherwise with the action.
	on := func(name string, tests []bpf.Instruction, action uint32) {
		if number, exists := processor.SyscallNames[name]; exists {
			steps = append(steps, bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(number), SkipFalse: uint8(len(tests) + 1)})
			steps = append(append(steps, tests...), bpf.RetConstant{Val: action})
		}
	}
	// No file that it writes may come to run with the user's rights.
	setID := func(mode uint32) []bpf.Instruction {
		return answer(argument(mode), bpf.JumpBitsSet, unix.S_ISUID|unix.S_ISGID, refuse)
	}
	on("fchmod", setID(1), allow)
	tests := map[string][]bpf.Instruction{"chmod": setID(1), "fchmodat": setID(2)}
	for name := range fileCalls() {
		on(name, tests[name], unix.SECCOMP_RET_USER_NOTIF)
	}
	for name := range strings.FieldsSeq(refusedCalls) {
		on(name, nil, refuse)
	}
	for name := range strings.FieldsSeq(absentCalls) {
		on(name, nil, absent)
	}
	// The network namespace holds these families in. It does not hold Unix sockets with a path, or those to a hypervisor.
	families := argument(0)
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK} {
		families = answer(families, bpf.JumpEqual, family, allow)
	}
	on("socket", families, refuse)
	// A pair of datagram sockets could be pointed at any other.
	on("socketpair", answer(argument(1), bpf.JumpBitsSet, unix.SOCK_DGRAM, refuse), allow)
	on("clone", answer(argument(0), bpf.JumpBitsSet, unix.CLONE_NEWUSER, refuse), allow)
	return append(steps, bpf.RetConstant{Val: allow})
}

// loadFilter filters this thread's system calls, and returns the descriptor at which those for files arrive.
func loadFilter() (int, error) {
	processor, err := arch.GetInfo("")
	if err != nil || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return 0, fmt.Errorf("toolrack does not know those of %s", runtime.GOARCH)
	}
	raw, err := bpf.Assemble(filter(processor))
	if err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	// Were a signal to interrupt a call that the host has begun, the call would be carried out twice.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	calls, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(calls), nil
}
