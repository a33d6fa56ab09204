//go:build !linux

package rawio

import "io"

// Stream returns what reads and writes p.
func Stream(p Polled) io.ReadWriter { return p }
