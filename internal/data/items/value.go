package items

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/tool"
)

// A value is a piece of valid JSON, read on demand. The zero value is a field that is missing.
type value = gjson.Result

const (
	maxDepth        = 100
	maxNumberLength = 400
)

// A kind is a type of value. Kinds are numbered in the order that MongoDB sorts them.
type kind = byte

const (
	kindNull kind = iota + 1
	kindNumber
	kindString
	kindObject
	kindArray
	kindBoolean
)

func kindOf(v value) kind {
	switch {
	case v.Type == gjson.Null:
		return kindNull
	case v.Type == gjson.Number:
		return kindNumber
	case v.Type == gjson.String:
		return kindString
	case v.IsBool():
		return kindBoolean
	case v.IsArray():
		return kindArray
	}
	return kindObject
}

func invalid(format string, args ...any) error {
	return tool.Errorf(tool.InvalidInput, format, args...)
}

// within says where an input was wrong, and leaves other errors as they are.
func within(place string, err error) error {
	if failure, ok := errors.AsType[*tool.Error](err); ok && failure.Code == tool.InvalidInput {
		return invalid("%s: %s", place, failure.Message)
	}
	return err
}

// parseObject reads a JSON object that both databases can hold.
func parseObject(text []byte) (value, error) {
	if len(text) > MaxItemBytes {
		return value{}, errTooLarge()
	}
	compact, err := jsontext.AppendFormat(nil, text)
	if err != nil {
		return value{}, notJSON(err)
	}
	v := gjson.ParseBytes(compact)
	if !v.IsObject() {
		return value{}, invalid("expected an object, not %.40s", v.Raw)
	}
	return v, checkValue(v, 0)
}

// parseOption is parseObject for a part of a request that may be left out.
func parseOption(text []byte) (value, error) {
	if len(text) == 0 || string(text) == "null" {
		text = []byte("{}")
	}
	return parseObject(text)
}

func errTooLarge() error { return invalid("more than the limit of %dMB", MaxItemBytes>>20) }

func notJSON(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = syntax.Err
	}
	return invalid("not valid JSON: %v", err)
}

func checkValue(v value, depth int) (err error) {
	switch {
	case depth > maxDepth:
		return invalid("nested more than %d deep", maxDepth)
	case v.Type == gjson.String && strings.Contains(v.Str, "\x00"):
		return invalid("the text %.40q has a NUL character", v.Str)
	case v.Type == gjson.Number:
		_, exponent := splitNumber(v.Raw)
		if math.IsInf(v.Num, 0) || len(v.Raw) > maxNumberLength || exponent < -maxNumberLength || exponent > maxNumberLength {
			return invalid("the number %.40s is out of range", v.Raw)
		}
	case v.Type == gjson.JSON:
		for name, member := range v.ForEach {
			if strings.Contains(name.Str, "\x00") {
				return checkValue(name, depth)
			}
			if err := checkValue(member, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func splitNumber(text string) (mantissa string, exponent int) {
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(text[at+1:]) // One that overflows is clamped.
		return text[:at], exponent
	}
	return text, 0
}

// keyOf gives bytes that compare as MongoDB compares the values. The first is the kind.
func keyOf(v value) []byte { return appendKey([]byte{kindOf(v)}, v) }

func appendKey(key []byte, v value) []byte {
	switch v.Type {
	case gjson.Number:
		return appendNumber(key, v.Raw)
	case gjson.String:
		return append(append(key, v.Str...), 0)
	case gjson.False:
		return append(key, 0)
	case gjson.True:
		return append(key, 1)
	case gjson.JSON:
		for name, member := range v.ForEach {
			key = appendKey(append(append(append(key, kindOf(member)), name.Str...), 0), member)
		}
		return append(key, 0)
	default:
		return key
	}
}

// appendNumber keeps every digit, as PostgreSQL does: a sign, a magnitude, and then the digits.
func appendNumber(key []byte, text string) []byte {
	mantissa, exponent := splitNumber(text)
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return append(key, 1)
	}
	start := len(key)
	key = binary.BigEndian.AppendUint16(append(key, 2), uint16(1<<15+exponent+len(digits)-len(fraction)))
	key = append(append(key, strings.TrimRight(digits, "0")...), 0)
	if negative {
		for i := start; i < len(key); i++ {
			key[i] = ^key[i]
		}
		key[start] = 0
	}
	return key
}

func equal(a, b value) bool { return bytes.Equal(keyOf(a), keyOf(b)) }

// field takes its name literally, unlike gjson's own paths.
func field(object value, name string) (found value) {
	object.ForEach(func(key, member value) bool {
		if key.Str == name {
			found = member
		}
		return !found.Exists()
	})
	return found
}

// A path is a dotted field name, split.
type path []string

func parsePath(dotted string) (path, error) {
	parts := strings.Split(dotted, ".")
	if len(parts) > maxDepth || slices.ContainsFunc(parts, func(part string) bool { return part == "" || part[0] == '$' || strings.Contains(part, "\x00") }) {
		return nil, invalid("%.80q is not a field: expected names joined by dots, none of which starts with $", dotted)
	}
	return parts, nil
}

func isPosition(part string) bool { return strings.Trim(part, "0123456789") == "" }

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // Invalid UTF-8 is replaced.
	return string(quoted)
}

func member(name, raw string) string { return quote(name) + ":" + raw }

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }

func array(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

func lineName(line int) string { return fmt.Sprint("line ", line) }
