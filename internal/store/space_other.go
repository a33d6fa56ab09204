//go:build !(linux || darwin || freebsd)

package store

// diskSpace does not know, so a full disk shows only when a write fails.
func diskSpace(string) (free, total int64) { return 0, 0 }
