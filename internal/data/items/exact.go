package items

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const maxSafeInteger = 1<<53 - 1

// withExactIntegers adds the field "exact" to an answer that has integers which JavaScript's JSON.parse would round.
func withExactIntegers(answer []byte) []byte {
	if !hasLongNumber(answer) {
		return answer
	}
	exact := exactIntegers(gjson.ParseBytes(answer))
	if exact == "" {
		return answer
	}
	return append(answer[:len(answer)-1], `,"exact":`+exact+"}"...)
}

// hasLongNumber spares nearly every answer the walk through its values.
func hasLongNumber(text []byte) bool {
	digits := 0
	for _, b := range text {
		if !isDigit(b) {
			digits = 0
		} else if digits++; digits > maxDigits {
			return true
		}
	}
	return false
}

// exactIntegers gives JSON in the shape of v that has only those integers, as text. It gives "" if there are none.
func exactIntegers(v value) string {
	if v.Type == gjson.Number && max(v.Num, -v.Num) > maxSafeInteger && !strings.ContainsAny(v.Raw, ".eE") {
		return quote(v.Raw)
	}
	if v.Type != gjson.JSON {
		return ""
	}
	var members []string
	position := 0
	for name, child := range v.ForEach {
		if exact := exactIntegers(child); exact != "" {
			if v.IsArray() {
				name.Str = strconv.Itoa(position)
			}
			members = append(members, member(name.Str, exact))
		}
		position++
	}
	if members == nil {
		return ""
	}
	return object(members)
}
