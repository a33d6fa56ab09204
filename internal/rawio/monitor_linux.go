package rawio

import (
	"sync/atomic"
	"syscall"
	"time"
)

// longestNap bounds how late the scheduler begins to preempt a goroutine that has waited for a descriptor.
const longestNap = 20 * time.Millisecond

var alarmSet atomic.Bool

// keepMonitor makes up for what an ordinary call does besides. In an idle process the monitor thread sleeps until the
// next timer or ordinary system call, and nothing is preempted meanwhile. So while bytes move, a timer is always near.
func keepMonitor() {
	if !alarmSet.Load() && !alarmSet.Swap(true) {
		time.AfterFunc(longestNap, func() { alarmSet.Store(false) })
		// This has the monitor see the timer. Reading nothing from no descriptor fails, and does no more.
		_, _ = syscall.Read(-1, nil)
	}
}
