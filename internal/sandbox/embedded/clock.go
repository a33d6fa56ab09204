package embedded

import "time"

const (
	// readEvery is how often the processor's clock is read, which takes a system call. In between, all time counts as work.
	readEvery = time.Millisecond
	// coarsestTick is the largest step in which a system counts processor time.
	coarsestTick = 20 * time.Millisecond
)

// A workClock tells the time that the worker has run from the time that it has waited for a core.
type workClock struct {
	readAt  time.Time
	reading time.Duration
	// unassigned is the processor time that has been read, less what has been given out as work.
	unassigned time.Duration
}

// worked says how much was work of a stretch that ends now. It is slightly negative when earlier answers were too high.
func (c *workClock) worked(stretch time.Duration, now time.Time) time.Duration {
	if now.Sub(c.readAt) >= readEvery {
		reading := processorTime()
		c.unassigned += reading - c.reading
		c.readAt, c.reading = now, reading
		stretch = min(stretch, c.unassigned)
	}
	c.unassigned = min(c.unassigned-stretch, coarsestTick)
	return stretch
}
