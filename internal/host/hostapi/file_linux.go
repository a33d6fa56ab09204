package hostapi

import "syscall"

// statTimes gives the last change for the birth, which stat(2) does not know.
func statTimes(s *syscall.Stat_t) (accessed, changed, born syscall.Timespec) {
	return s.Atim, s.Ctim, s.Ctim
}
