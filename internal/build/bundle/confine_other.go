//go:build !linux

package bundle

// confine has no wall to raise here. The host's deadline and the check of each input still hold.
func confine(...string) error { return nil }
