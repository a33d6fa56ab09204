//go:build !linux

package sandbox

import "time"

// Only Linux has its workers' priority changed.

func timeUsed(int) time.Duration { return 0 }

func prioritize(int, priority) {}
