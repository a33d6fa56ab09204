package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of the times in /proc/PID/stat.
const tick = 10 * time.Millisecond

type status struct {
	pid, parent int
	// cpu includes the children that have ended.
	cpu time.Duration
}

func readStatus(pid int) (status, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return status{}, err
	}
	// The fields follow the program's name, which may hold spaces and brackets.
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) < 15 {
		return status{}, fmt.Errorf("/proc/%d/stat is cut short: %q", pid, data)
	}
	s := status{pid: pid}
	var user, system, childUser, childSystem time.Duration
	_, err = fmt.Sscan(fields[1]+" "+strings.Join(fields[11:15], " "), &s.parent, &user, &system, &childUser, &childSystem)
	s.cpu = (user + system + childUser + childSystem) * tick
	return s, err
}

// family gives the processes and all their descendants.
func family(processes []*process) ([]status, error) {
	var members []status
	for _, p := range processes {
		s, err := readStatus(p.command.Process.Pid)
		if err != nil {
			return nil, p.explain(fmt.Errorf("the server has ended: %w", err))
		}
		members = append(members, s)
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	children := map[int][]status{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			// Any process may end between the listing and the read.
			if s, err := readStatus(pid); err == nil {
				children[s.parent] = append(children[s.parent], s)
			}
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
	}
	return members, nil
}

// cpuTime is what the processes and their descendants have used.
func cpuTime(processes ...*process) (total time.Duration, err error) {
	members, err := family(processes)
	for _, s := range members {
		total += s.cpu
	}
	return total, err
}

// memory sums the megabytes of the processes and their descendants. RSS counts a shared page in each process that
// maps it, and PSS divides it among them.
func memory(processes ...*process) (rss, pss float64, err error) {
	members, err := family(processes)
	if err != nil {
		return 0, 0, err
	}
	for _, s := range members {
		path := fmt.Sprintf("/proc/%d/smaps_rollup", s.pid)
		for name, total := range map[string]*float64{"Rss": &rss, "Pss": &pss} {
			size, err := megabytes(path, name)
			if err != nil {
				return 0, 0, err
			}
			*total += size
		}
	}
	return rss, pss, nil
}

func megabytes(path, name string) (float64, error) {
	text, err := procField(path, name)
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(text, " kB"), 64)
	return kibibytes * 1024 / 1e6, err
}

// procField gives the value of the first "name: value" line of a file.
func procField(path, name string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(data)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}
