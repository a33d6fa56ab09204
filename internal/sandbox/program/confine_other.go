//go:build !linux

package program

import (
	"context"
	"os/exec"
)

func startConfined(context.Context, *exec.Cmd, Spec, *meter) error {
	return cannotConfine("that takes Linux")
}
