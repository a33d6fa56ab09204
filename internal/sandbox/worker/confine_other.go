//go:build !linux

package worker

import "github.com/toolrack/toolrack/internal/sandbox/engine"

func confineSelf(*engine.VM, int64) error { return nil }
