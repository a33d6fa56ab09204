package confine

import (
	"slices"
	"testing"
)

func TestAProcessMayReadOnlyTheLimitsOfItsControlGroup(t *testing.T) {
	files := limitFiles("4:memory:/docker/a\n2:cpu,cpuacct:/\n0::/user.slice/b.scope\n")
	for file, want := range map[string]bool{
		"/sys/fs/cgroup/memory/docker/a/memory.limit_in_bytes": true,
		"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us":          true,
		"/sys/fs/cgroup/user.slice/b.scope/cpu.max":            true,
		"/sys/fs/cgroup/memory.max":                            true,
		"/sys/fs/cgroup/user.slice/b.scope":                    false,
		"/sys/fs/cgroup":                                       false,
	} {
		if got := slices.Contains(files, file); got != want {
			t.Errorf("%s: readable is %v, want %v", file, got, want)
		}
	}
}
