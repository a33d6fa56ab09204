package hostapi

import (
	"io/fs"
	"os"
	"syscall"
)

// statFields returns the fields of Node's Stats, in its order.
func statFields(info fs.FileInfo) []float64 {
	_, kind := entryKind(info.Mode())
	modified := float64(info.ModTime().UnixMicro()) / 1e3
	accessed, born := modified, modified
	if data, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		accessed, born = float64(data.LastAccessTime.Nanoseconds())/1e6, float64(data.CreationTime.Nanoseconds())/1e6
	}
	size := float64(info.Size())
	return []float64{0, float64(kind | uint32(info.Mode().Perm())), 1, 0, 0, 0, 4096, 0, size, float64(info.Size() / 512), accessed, modified, modified, born}
}

func readEntries(folder *os.File) ([]fs.DirEntry, error) { return folder.ReadDir(-1) }

func systemAccess(path string, mode uint32) error {
	info, err := os.Stat(path)
	if err == nil && mode&mayWrite != 0 && !info.IsDir() && info.Mode()&0o200 == 0 {
		return syscall.EPERM
	}
	return err
}
