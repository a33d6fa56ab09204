package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Middleware wraps the running of a tool. It comes after approval, and may answer without calling next.
type Middleware func(next Func) Func

// New makes a tool of a function, with schemas that come from its types as encoding/json reads them.
// A field is required unless it is omitempty or omitzero, and its `jsonschema` tag is its description.
//
// In is a struct or a map. A string result is text, a [Result] is returned as it is, and any other is JSON.
// New panics on a type that JSON cannot carry, such as a channel.
func New[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Tool {
	input, err := inputSchemaOf(reflect.TypeFor[In]())
	if err != nil {
		panic(fmt.Errorf("the input of the tool %s: %w", name, err))
	}
	return NewWithSchema(name, description, input, run)
}

// NewWithSchema is [New] with an input schema that is written out, for what a type cannot say: choices, ranges and
// patterns. In may be [json.RawMessage].
func NewWithSchema[In, Out any](name, description string, input json.RawMessage, run func(context.Context, In) (Out, error)) Tool {
	output, err := outputSchemaOf(reflect.TypeFor[Out]())
	if err != nil {
		panic(fmt.Errorf("the result of the tool %s: %w", name, err))
	}
	return Tool{
		Name: name, Description: description, InputSchema: input, OutputSchema: output,
		// The compiler has checked the result against the type that its schema comes from.
		ChecksOutput: output != nil,
		Run: func(ctx context.Context, call Call) (Result, error) {
			in, err := decode[In](call.Input)
			if err != nil {
				return Result{}, err
			}
			out, err := run(WithCall(ctx, call), in)
			if err != nil {
				return Result{}, err
			}
			switch result := any(out).(type) {
			case Result:
				return result, nil
			case *Result:
				if result == nil {
					return Result{}, nil
				}
				return *result, nil
			}
			return NewResult(out, nil)
		},
	}
}

// NewResult returns a result whose value is for the model, and whose data, unless it is nil, is for the application.
func NewResult(value, data any) (Result, error) {
	var result Result
	var err error
	if result.Value, err = encode(value); err == nil {
		result.Data, err = encode(data)
	}
	if err != nil {
		return Result{}, &Error{Code: ToolError, Message: "the result cannot be written as JSON: " + err.Error(), Cause: err}
	}
	return result, nil
}

// writing is as encoding/json does it, except that a nil slice or map is an empty one, as its schema says, and that < and & stay.
var writing = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(),
	jsonv2.FormatNilSliceAsNull(false), jsonv2.FormatNilMapAsNull(false), jsontext.EscapeForHTML(false),
	jsonv2.WithMarshalers(jsonv2.MarshalFunc(func(n json.Number) ([]byte, error) { return json.Marshal(n) })))

func encode(value any) (json.RawMessage, error) {
	if value == nil {
		return nil, nil
	}
	return jsonv2.Marshal(value, writing)
}

func decode[In any](input json.RawMessage) (In, error) {
	if len(input) == 0 {
		input = []byte("{}")
	}
	in, err := unmarshal[In](input)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		in, err = unmarshal[In](plainIntegers(input))
	}
	if err == nil {
		return in, nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return in, Errorf(InvalidInput, "%s: expected a value that fits %s, got %.80s", wrong.Field, wrong.Type, wrong.Value)
	}
	return in, Errorf(InvalidInput, "%.300s", err)
}

func unmarshal[In any](input []byte) (in In, err error) {
	decoder := json.NewDecoder(bytes.NewReader(input))
	// A float64 would round a big integer that lands in an `any`.
	decoder.UseNumber()
	err = decoder.Decode(&in)
	return in, err
}

// plainIntegers writes 5.0 and 1e3 as 5 and 1000. They are integers to JSON Schema, but not to encoding/json.
func plainIntegers(input []byte) []byte {
	const longestLiteral = 64
	var out []byte
	copied := 0
	decoder := jsontext.NewDecoder(bytes.NewReader(input))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return append(out, input[copied:]...)
		}
		if token.Kind() != '0' {
			continue
		}
		literal := token.String()
		// The bounds keep a huge exponent from being worked out.
		size, err := strconv.ParseFloat(literal, 64)
		if size = math.Abs(size); err != nil || len(literal) > longestLiteral || size > math.MaxUint64 ||
			size < 1 && bytes.ContainsAny([]byte(literal), "123456789") {
			continue
		}
		if exact, ok := new(big.Rat).SetString(literal); ok && exact.IsInt() {
			end := int(decoder.InputOffset())
			out = exact.Num().Append(append(out, input[copied:end-len(literal)]...), 10)
			copied = end
		}
	}
}
