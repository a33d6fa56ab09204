//go:build unix

package hostapi

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// statFields returns the fields of Node's Stats, in its order.
func statFields(info fs.FileInfo) []float64 {
	s := info.Sys().(*syscall.Stat_t)
	milliseconds := func(t time.Time) float64 { return float64(t.Unix())*1e3 + float64(t.Nanosecond())/1e6 }
	accessed, changed, born := statTimes(s)
	return []float64{
		float64(s.Dev), float64(s.Mode), float64(s.Nlink), float64(s.Uid), float64(s.Gid), float64(s.Rdev), float64(s.Blksize),
		float64(s.Ino), float64(s.Size), float64(s.Blocks), milliseconds(time.Unix(accessed.Unix())), milliseconds(info.ModTime()),
		milliseconds(time.Unix(changed.Unix())), milliseconds(time.Unix(born.Unix())),
	}
}

// readEntries lists through a second descriptor, since Go calls lstat on every entry of a folder that came from an os.Root.
func readEntries(folder *os.File) ([]fs.DirEntry, error) {
	fd, err := unix.FcntlInt(folder.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	plain := os.NewFile(uintptr(fd), folder.Name())
	defer plain.Close()
	return plain.ReadDir(-1)
}

func systemAccess(path string, mode uint32) error { return unix.Access(path, mode) }
