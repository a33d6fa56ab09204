package schema

import (
	"bytes"
	"cmp"
	"math/big"
	"strconv"
	"strings"

	"github.com/toolrack/toolrack/internal/jsonindex"
)

// A decimal is a JSON number, exactly: sign × digits × 10^exponent. The digits neither start nor end with a zero.
type decimal struct {
	sign     int
	digits   string
	exponent int64
}

func parseDecimal(raw []byte) decimal {
	d := decimal{sign: 1}
	if raw[0] == '-' {
		d.sign, raw = -1, raw[1:]
	}
	if at := bytes.IndexAny(raw, "eE"); at >= 0 {
		d.exponent, _ = strconv.ParseInt(string(raw[at+1:]), 10, 48) // one out of range is clamped
		raw = raw[:at]
	}
	whole, fraction, _ := bytes.Cut(raw, []byte("."))
	all := string(whole) + string(fraction)
	digits := strings.TrimRight(all, "0")
	if digits == "" {
		return decimal{}
	}
	d.digits, d.exponent = strings.TrimLeft(digits, "0"), d.exponent+int64(len(all)-len(digits)-len(fraction))
	return d
}

func (d decimal) append(out []byte) []byte {
	if d.sign < 0 {
		out = append(out, '-')
	}
	return strconv.AppendInt(append(append(out, d.digits...), 'e'), d.exponent, 10)
}

func (d decimal) compare(other decimal) int {
	if d.sign != other.sign {
		return cmp.Compare(d.sign, other.sign)
	}
	magnitude := cmp.Compare(d.exponent+int64(len(d.digits)), other.exponent+int64(len(other.digits)))
	return d.sign * cmp.Or(magnitude, strings.Compare(d.digits, other.digits))
}

func (d decimal) isMultipleOf(step decimal) bool {
	if d.sign == 0 || d.exponent < step.exponent {
		return d.sign == 0
	}
	digits, _ := new(big.Int).SetString(d.digits, 10)
	modulus, _ := new(big.Int).SetString(step.digits, 10)
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(d.exponent-step.exponent), modulus)
	return digits.Mod(digits.Mul(digits, scale), modulus).Sign() == 0
}

// isPlainInteger says whether a text is digits, with or without a minus.
func isPlainInteger(text []byte) bool {
	for i, c := range text {
		if (c < '0' || c > '9') && (c != '-' || i > 0 || len(text) == 1) {
			return false
		}
	}
	return len(text) > 0
}

// isWide is false for the numbers that surely survive a float64.
func isWide(raw []byte) bool { return len(raw) > jsonindex.ExactDigits || bytes.ContainsAny(raw, "eE") }

// isRounded says whether a number is an integer that JavaScript would read as another.
func isRounded(raw []byte) bool {
	if !isWide(raw) {
		return false
	}
	exact := parseDecimal(raw)
	nearest, err := strconv.ParseFloat(string(raw), 64)
	return err != nil || exact.exponent >= 0 && exact != parseDecimal(strconv.AppendFloat(nil, nearest, 'e', -1, 64))
}
