//go:build !linux

package launch

import "os"

func widen(*os.File) {}
