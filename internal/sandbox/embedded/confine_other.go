//go:build !linux

package embedded

import "github.com/toolrack/toolrack/internal/sandbox/quickjs"

func confineSelf(*quickjs.VM, int64) error { return nil }
