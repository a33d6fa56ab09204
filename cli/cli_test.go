package cli_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/cli"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func TestMain(m *testing.M) {
	stock := tool.Tool{
		Name: "stock", Description: "A tool in Go.",
		InputSchema: []byte(`{"type":"object","properties":{"id":{"type":"integer"}}}`),
		Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
			fmt.Println("printed by Go")
			return tool.Result{Value: call.Input}, nil
		},
	}
	testscript.Main(m, map[string]func(){
		"toolrack": func() { os.Exit(cli.Main(toolrack.Options{})) },
		"shop":     func() { os.Exit(cli.Main(toolrack.Options{Tools: []tool.Tool{stock}})) },
	})
}

func TestScripts(t *testing.T) {
	testenv.Long(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			// Packages come through the user's own npm settings, and their cache.
			for _, variable := range os.Environ() {
				if name, _, _ := strings.Cut(variable, "="); name != "TMPDIR" && name != "PWD" && name != "WORK" {
					env.Vars = append(env.Vars, variable)
				}
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS PROGRAM ARGUMENT... runs a program that must fail with that status.
			"exits": func(script *testscript.TestScript, _ bool, args []string) {
				err := script.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
					script.Fatalf("want exit status %s, got %v", args[0], err)
				}
			},
		},
	})
}

// run gives a program's output and errors together.
func run(t *testing.T, dir, program string, args ...string) (string, error) {
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	return string(output), err
}
