package bundle

import (
	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

// confine bounds this process's memory and CPU, and leaves it nothing but the reading of folders.
func confine(folders ...string) error {
	for resource, most := range map[int]uint64{unix.RLIMIT_DATA: sealedMemory, unix.RLIMIT_CPU: uint64(sealedCPU.Seconds()), unix.RLIMIT_CORE: 0} {
		var limit unix.Rlimit
		if err := unix.Getrlimit(resource, &limit); err != nil {
			return err
		}
		most = min(most, limit.Max)
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most}); err != nil {
			return err
		}
	}
	return landlock.V6.BestEffort().Restrict(landlock.RODirs(folders...))
}
