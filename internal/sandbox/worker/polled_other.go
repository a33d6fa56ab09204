//go:build !unix

package worker

import (
	"io"
	"os"
)

func polled(standard *os.File) io.ReadWriter { return standard }
