//go:build !linux

package sandbox

// Only Linux has its workers' priority changed.
func prioritize(int, priority) {}
