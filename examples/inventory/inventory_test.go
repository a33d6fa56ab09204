package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/tool"
)

// asProgram makes the test binary act as the example, which spares building it again.
const asProgram = "INVENTORY_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

func TestCommandLine(t *testing.T) {
	for line, want := range map[string]string{
		"tools list":                       "check_inventory",
		"check":                            "2 tools",
		"call check_inventory sku=AX-2240": `"units":140`,
		`call reorder_plan --input {"skus":["AX-2240","BR-1100"]}`: `{"orders":[{"sku":"BR-1100","quantity":32}]}`,
	} {
		command := exec.CommandContext(t.Context(), os.Args[0], strings.Fields(line)...)
		command.Env = append(os.Environ(), asProgram+"=1")
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: %v, want %s in:\n%s", line, err, want, output)
		}
	}
}

func TestEachTenantHasItsOwnStock(t *testing.T) {
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Plugins: []toolrack.Plugin{&Inventory{}}})
	if err != nil {
		t.Fatal(err)
	}
	defer rack.Close()
	north := tool.WithCaller(t.Context(), tool.Caller{Tenant: "north"})
	if result, err := rack.Call(north, "check_inventory", []byte(`{"sku":"AX-2240"}`)); !strings.Contains(result.Text(), `"units":3,`) {
		t.Errorf("its own product gave %s, %v", result.Text(), err)
	}
	if result, err := rack.Call(north, "check_inventory", []byte(`{"sku":"BR-1100"}`)); err == nil {
		t.Errorf("another tenant's product gave %s", result.Text())
	}
}
