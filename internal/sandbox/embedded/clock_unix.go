//go:build unix

package embedded

import (
	"time"

	"golang.org/x/sys/unix"
)

// processorTime is how long this process has had a core.
func processorTime() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now); err != nil {
		fail(err)
	}
	return time.Duration(now.Nano())
}
