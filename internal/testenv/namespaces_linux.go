package testenv

import (
	"os/exec"
	"testing"
)

// Namespaces is for a test that confines a program. Where user namespaces are forbidden it is skipped, or fails when CI is set.
func Namespaces(t testing.TB) {
	t.Helper()
	if exec.CommandContext(t.Context(), Program(t, "unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc", "true").Run() != nil {
		missing(t, "unprivileged user namespaces")
	}
}
