package toolrack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/tool"
)

// Expose puts a Go function into the context of the project's JavaScript tools, where it returns a promise.
// With the path "inventory.level", a tool calls ctx.context.inventory.level(...). A path may also be one name.
//
// The function takes the call's [context.Context], which carries the caller, and then any arguments that JSON can
// carry. It returns an error, or a value and an error. Its arguments come from the sandbox, so check them.
func (s *Setup) Expose(path string, function any) {
	s.mustBeOpen()
	method, err := methodOf(path, reflect.ValueOf(function))
	if err = errors.Join(err, checkPath(path, s.rack.services)); err != nil {
		s.err = errors.Join(s.err, fmt.Errorf("exposing %q: %w", path, err))
		return
	}
	s.rack.services[path] = method
}

func checkPath(path string, taken hostapi.Services) error {
	for _, name := range strings.SplitN(path, ".", 2) {
		if !token.IsIdentifier(name) && !token.IsKeyword(name) {
			return errors.New(`the path must be a name, or two with a dot between them, as in "inventory.level"`)
		}
	}
	for other := range taken {
		if other == path || strings.HasPrefix(other, path+".") || strings.HasPrefix(path, other+".") {
			return fmt.Errorf("%q is already exposed", other)
		}
	}
	return nil
}

func methodOf(path string, function reflect.Value) (hostapi.Method, error) {
	misshapen := errors.New("it must be a func(context.Context, ...) that returns an error, or a value and an error, and is not variadic")
	if function.Kind() != reflect.Func || function.IsNil() {
		return nil, misshapen
	}
	t := function.Type()
	if t.NumIn() == 0 || t.In(0) != reflect.TypeFor[context.Context]() || t.IsVariadic() ||
		t.NumOut() == 0 || t.NumOut() > 2 || t.Out(t.NumOut()-1) != reflect.TypeFor[error]() {
		return nil, misshapen
	}
	return func(ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
		args, err := argumentsOf(t, raw)
		if err != nil {
			return nil, &hostapi.Error{Name: "TypeError", Code: "ERR_INVALID_ARG_TYPE", Message: path + ": " + err.Error()}
		}
		args[0] = reflect.ValueOf(ctx)
		out := function.Call(args)
		if err, _ := out[len(out)-1].Interface().(error); err != nil || len(out) == 1 {
			return nil, err
		}
		result, err := tool.NewResult(out[0].Interface(), nil)
		return quoteBigIntegers(result.Value), err
	}, nil
}

// argumentsOf leaves the first place for the context. An argument that is not given is its type's zero value.
func argumentsOf(function reflect.Type, raw json.RawMessage) ([]reflect.Value, error) {
	var given []json.RawMessage
	if err := json.Unmarshal(raw, &given); err != nil {
		return nil, err
	}
	args := make([]reflect.Value, function.NumIn())
	if len(given) >= len(args) {
		return nil, fmt.Errorf("it takes %d arguments, and was given %d", len(args)-1, len(given))
	}
	for i := 1; i < len(args); i++ {
		args[i] = reflect.New(function.In(i)).Elem()
		if i > len(given) {
			continue
		}
		value := given[i-1]
		// A BigInt comes as its decimal string.
		if args[i].CanInt() || args[i].CanUint() {
			if digits := bytes.Trim(value, `"`); isInteger(digits) {
				value = digits
			}
		}
		if err := json.Unmarshal(value, args[i].Addr().Interface()); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i, err)
		}
	}
	return args, nil
}

func isInteger(literal []byte) bool {
	return len(literal) > 0 && len(bytes.Trim(literal, "-0123456789")) == 0
}

// quoteBigIntegers turns each integer that JavaScript would round into its decimal string.
func quoteBigIntegers(value []byte) []byte {
	const safeBits = 54 // with the sign
	var out []byte
	copied := 0
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true))
	for {
		next, err := decoder.ReadToken()
		if err != nil {
			return append(out, value[copied:]...)
		}
		if next.Kind() != '0' {
			continue
		}
		literal := next.String()
		if _, err := strconv.ParseInt(literal, 10, safeBits); err != nil && isInteger([]byte(literal)) {
			end := int(decoder.InputOffset())
			out = strconv.AppendQuote(append(out, value[copied:end-len(literal)]...), literal)
			copied = end
		}
	}
}
