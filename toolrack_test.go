package toolrack_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func Example() {
	whoami := tool.Tool{
		Name:        "whoami",
		Description: "Names the caller's tenant.",
		Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			value, err := json.Marshal(tool.CallerFrom(ctx).Tenant)
			return tool.Result{Value: value}, err
		},
	}
	ctx := context.Background()
	rack, err := toolrack.Open(ctx, toolrack.Options{Tools: []tool.Tool{whoami}})
	if err != nil {
		log.Fatal(err)
	}
	defer rack.Close()

	result, err := rack.Call(ctx, "whoami", nil)
	fmt.Println(result.Text(), err)
	// Output: default <nil>
}

func TestRackJoinsAProjectAndGoTools(t *testing.T) {
	rack := openRack(t, toolrack.Options{Tools: goTools(), Dir: testenv.Project(t, map[string]string{
		"tools/double.js": "function execute({ n }) { return 2 * n; }",
		"tools/fail.js":   "function execute() {}",
		"tools/broken.ts": "const = 1;",
	})})
	for name, want := range map[string]string{"double": "42", "echo": `{"n":21}`} {
		if result, err := rack.Call(t.Context(), name, []byte(`{"n":21}`)); err != nil || result.Text() != want {
			t.Errorf("%s gave %q, %v; want %s", name, result.Text(), err, want)
		}
	}
	problems := fmt.Sprint(rack.Problems())
	if !strings.Contains(problems, "tools/broken.ts:1") || !strings.Contains(problems, `named "fail"`) {
		t.Errorf("want the broken file and the clash of names, got %s", problems)
	}
	if _, err := rack.Call(t.Context(), "fail", nil); err == nil || tool.AsError(err).Code != tool.NotFound {
		t.Errorf("a name that two tools claim gave %v", err)
	}
}
