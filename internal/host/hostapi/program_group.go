package hostapi

import (
	"context"
	"os/exec"
)

// StartInGroup starts a program that is killed, with its children, when ctx ends or the host dies.
func StartInGroup(ctx context.Context, command *exec.Cmd) error {
	group, err := newProcessGroup()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, group.close)
	return group.start(command)
}
