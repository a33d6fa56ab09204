//go:build unix

package guard

import (
	"io/fs"
	"syscall"
)

func mayHaveOtherNames(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }
