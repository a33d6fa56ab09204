//go:build !linux

package sandbox

import "time"

// Only Linux has its workers' priority changed.

func (p *process) used() time.Duration { return 0 }

func (p *process) set(priority) {}
