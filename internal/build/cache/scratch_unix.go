//go:build unix

package cache

import (
	"os"
	"syscall"
)

// hold locks a folder until it is released or the process ends. It does not wait for another holder.
func hold(dir string) (release func() error, held bool) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return func() error { return nil }, false
	}
	return folder.Close, syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
