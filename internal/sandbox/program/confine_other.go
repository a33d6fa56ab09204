//go:build !linux

package program

import (
	"context"
	"os/exec"
)

func startConfined(context.Context, *exec.Cmd, Spec) error {
	return cannotConfine("that takes Linux")
}
