package tool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/tool"
)

func echo[T any]() tool.Tool {
	return tool.New("echo", "Gives its input back.", func(_ context.Context, in T) (T, error) { return in, nil })
}

type field[T any] struct {
	V T `json:"v"`
}

type tree struct {
	Name     string `json:"name"`
	Children []tree `json:"children,omitempty"`
	Next     *tree  `json:"next"`
}

type nest map[string]nest

// TestTypesAndSchemasAgree sends each input through its schema and its type, and the result through its schema.
func TestTypesAndSchemasAgree(t *testing.T) {
	type quoted struct {
		ID int64 `json:"id,string"`
	}
	type embedding struct {
		field[int]
		Skipped chan int `json:"-"`
	}
	for _, test := range []struct {
		tool               tool.Tool
		input, want, wrong string
	}{
		{echo[field[int64]](), `{"v":9007199254740993}`, "", `{}`},
		{echo[field[[]uint64]](), `{"v":[5.0,1e3,-0.0,18446744073709551615.0]}`, `{"v":[5,1000,0,18446744073709551615]}`, `{"v":[1.5]}`},
		{echo[map[string]any](), `{"v":[9007199254740993,"<&>"]}`, "", `[]`},
		{echo[field[*big.Int]](), `{"v":123456789012345678901234567890}`, "", `{"v":"1"}`},
		{echo[field[time.Time]](), `{"v":"2030-01-02T03:04:05+01:00"}`, "", `{"v":5}`},
		{echo[field[*time.Time]](), `{"v":null}`, "", `{"v":5}`},
		{echo[field[[]byte]](), `{"v":"aGk="}`, "", `{"v":[1]}`},
		{echo[field[*json.RawMessage]](), `{"v":{"a":[1]}}`, "", `{"w":1}`},
		{echo[field[netip.Addr]](), `{"v":"192.0.2.1"}`, "", `{"v":{}}`},
		{echo[field[*[]int]](), `{"v":null}`, "", `{"v":1}`},
		{echo[quoted](), `{"id":"9007199254740993"}`, "", `{"id":1}`},
		{echo[*embedding](), `{"v":1}`, "", `{"v":1,"Skipped":1}`},
		{echo[tree](), `{"name":"a","children":[{"name":"b","next":{"name":"c","next":null}}],"next":null}`, "", `{"name":"a","next":{"name":1,"next":null}}`},
		{echo[field[[]tree]](), `{"v":[{"name":"a","next":null}]}`, "", `{"v":[{}]}`},
		{echo[nest](), `{"a":{"b":{}}}`, "", `{"a":{"b":1}}`},
	} {
		validate := func(document json.RawMessage, value string) error {
			compiled, err := schema.Compile(document)
			if err != nil {
				t.Fatalf("%s: %v", document, err)
			}
			return compiled.Validate([]byte(value))
		}
		if test.want == "" {
			test.want = test.input
		}
		result, err := test.tool.Run(t.Context(), tool.Call{Input: []byte(test.input)})
		if err != nil || result.Text() != test.want {
			t.Errorf("%s gave %s, %v", test.input, result.Text(), err)
		}
		in, out := test.tool.InputSchema, test.tool.OutputSchema
		if validate(in, test.input) != nil || validate(in, test.wrong) == nil || validate(out, test.want) != nil {
			t.Errorf("%s and not %s should meet\n%s\n%s", test.input, test.wrong, in, out)
		}
	}
}

func TestInputThatItsTypeCannotHold(t *testing.T) {
	for input, test := range map[string]tool.Tool{
		`{"v":9223372036854775808}`: echo[field[int64]](),
		`{"v":1e999999999}`:         echo[field[int]](),
		`{"v":"tomorrow"}`:          echo[field[time.Time]](),
	} {
		if _, err := test.Run(t.Context(), tool.Call{Input: []byte(input)}); err == nil || tool.AsError(err).Code != tool.InvalidInput {
			t.Errorf("%s gave %v", input, err)
		}
	}
}

func returning[T any](value T) tool.Tool {
	return tool.New("constant", "", func(context.Context, struct{}) (T, error) { return value, nil })
}

func TestResults(t *testing.T) {
	whole, err := tool.NewResult("seen", []int{1})
	if err != nil {
		t.Fatal(err)
	}
	for want, test := range map[string]tool.Tool{
		`a "b"||false`:   returning(`a "b"`),
		`{"v":{}}||true`: returning(field[map[string]int]{}),
		`[]||true`:       returning([]int(nil)),
		`||false`:        returning[any](nil),
		`seen|[1]|false`: returning(whole),
		`{"a":1}||false`: returning(json.RawMessage(`{"a":1}`)),
		`null||true`:     returning[*tree](nil),
	} {
		result, err := test.Run(t.Context(), tool.Call{})
		if got := fmt.Sprintf("%s|%s|%t", result.Text(), result.Data, test.OutputSchema != nil); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestTypesThatCannotBeTools(t *testing.T) {
	type tagged struct {
		tree `json:"tree"`
	}
	for want, construct := range map[string]func() tool.Tool{
		"Put it in a struct": echo[string], "chan int": echo[field[chan int]], "Give the field a name": echo[tagged],
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) || !strings.Contains(got, "echo") {
					t.Errorf("got %s, want a panic about %q", got, want)
				}
			}()
			construct()
		}()
	}
}

func ExampleNew() {
	type query struct {
		SKU   string    `json:"sku" jsonschema:"The product's code."`
		Since time.Time `json:"since,omitzero"`
	}
	sales := tool.New("sales", "Units sold.", func(context.Context, query) (int, error) { return 3, nil })
	fmt.Printf("%s\n", sales.InputSchema)
	// Output: {"type":"object","properties":{"sku":{"type":"string","description":"The product's code."},"since":{"type":"string","format":"date-time"}},"required":["sku"],"additionalProperties":false}
}
