package hostapi

import "syscall"

func statTimes(s *syscall.Stat_t) (accessed, changed, born syscall.Timespec) {
	return s.Atimespec, s.Ctimespec, s.Birthtimespec
}
