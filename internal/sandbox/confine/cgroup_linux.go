package confine

import (
	"os"
	"path/filepath"
	"strings"
)

// LimitFiles returns where the limits on this process's memory and processors may be, by which programs size themselves.
// The other files of control groups tell what else runs on the machine.
func LimitFiles() []string {
	groups, _ := os.ReadFile("/proc/self/cgroup") // a kernel without it has no such limits
	return limitFiles(string(groups))
}

func limitFiles(groups string) (files []string) {
	for line := range strings.Lines(groups) {
		_, group, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(group, ":")
		// A container may see its own group as the root.
		root := filepath.Join("/sys/fs/cgroup", controllers)
		for _, name := range []string{"memory.max", "memory.limit_in_bytes", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"} {
			files = append(files, filepath.Join(root, name), filepath.Join(root, path, name))
		}
	}
	return files
}
