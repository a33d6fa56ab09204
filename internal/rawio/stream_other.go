//go:build !linux

package rawio

import (
	"io"
	"os"
)

// Stream returns what reads and writes p.
func Stream(p Polled) io.ReadWriter { return p }

// Inherited returns what reads and writes a standard stream, and what to call when that is done with.
func Inherited(file *os.File) (polled *os.File, restore func()) { return file, func() {} }
