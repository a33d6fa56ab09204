package testenv_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

// verdict records how a test would have ended.
type verdict struct {
	testing.TB
	first string
}

func (v *verdict) Fatalf(string, ...any) { v.record("failed") }
func (v *verdict) Skipf(string, ...any)  { v.record("skipped") }

func (v *verdict) record(outcome string) {
	if v.first == "" {
		v.first = outcome
	}
}

func TestMissingProgram(t *testing.T) {
	testenv.Long(t)
	t.Setenv("PATH", t.TempDir())
	for ci, want := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", ci)
		got := &verdict{TB: t}
		testenv.Program(got, "git")
		if got.first != want {
			t.Errorf("with CI=%q the test %s, want %s", ci, got.first, want)
		}
	}
}

func TestNode(t *testing.T) {
	output, err := exec.Command(testenv.Node(t), "--print", "parseInt(process.versions.node) >= 22").Output()
	if err != nil || !strings.Contains(string(output), "true") {
		t.Errorf("got %s, %v; want Node 22 or later", output, err)
	}
}
