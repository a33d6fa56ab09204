package quickjs

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// The standard gives one format of date, and leaves all others to the engine. People's data is in the others, so these
// are V8's rules: as much as fits is read as ISO 8601, and the rest is taken for whichever part is still missing.

// parseDateText returns the milliseconds that text names, or NaN, and whether they are in local time.
func parseDateText(text string) (milliseconds float64, local bool) {
	r := dateReader{tokens: dateTokens(text)}
	if !r.readISO() || !r.readLoosely() {
		return math.NaN(), false
	}
	year, month, date := r.calendarDate()
	clock := slices.Concat(r.clock, []int{0, 0, 0, 0})
	hour := clock[0]
	if r.half != "" {
		hour %= 12
	}
	if r.half == "pm" {
		hour += 12
	}
	sinceMidnight := float64(((hour*60+clock[1])*60+clock[2])*1000 + clock[3])
	if month < 1 || month > 12 || date < 1 || date > 31 || r.half != "" && clock[0] > 12 ||
		clock[1] > 59 || clock[2] > 59 || clock[3] > 999 || sinceMidnight > day {
		return math.NaN(), false
	}
	midnight := time.Date(year, time.Month(month), date, 0, 0, 0, 0, time.UTC).Unix()
	return float64(midnight)*1000 + sinceMidnight - float64(r.zoneSign*(r.zoneHour*60+r.zoneMinute))*minute, r.zoneSign == 0
}

// dateTokens splits text into numbers, words in lower case, spaces and single signs. A comment in brackets becomes "(".
func dateTokens(text string) []string {
	text, _, _ = strings.Cut(text, "\x00")
	isSpace := func(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' }
	var tokens []string
	// A text of more tokens is no date, and must not cost many times its size.
	const most = 1000
	for text != "" {
		if len(tokens) == most {
			return nil
		}
		length := func(within func(rune) bool) int { return len(text) - len(strings.TrimLeftFunc(text, within)) }
		token, size := text[:1], 1
		if n := length(func(c rune) bool { return c >= '0' && c <= '9' }); n > 0 {
			token, size = text[:n], n
		} else if n := length(func(c rune) bool { return c >= 'A' && !isSpace(c) }); n > 0 {
			token, size = strings.ToLower(text[:n]), n
		} else if n := length(isSpace); n > 0 {
			token, size = " ", n
		}
		for depth := 1; token == "(" && depth > 0 && size < len(text); size++ {
			depth += strings.Count(text[size:size+1], "(") - strings.Count(text[size:size+1], ")")
		}
		tokens, text = append(tokens, token), text[size:]
	}
	return tokens
}

type dateReader struct {
	tokens      []string
	date, clock []int
	namedMonth  int
	// half is "am", "pm" or empty.
	half string
	// zoneSign is 0 until a zone is named.
	zoneSign, zoneHour, zoneMinute int
	iso, wantsZoneMinute           bool
}

// peek returns the empty string at the end.
func (r *dateReader) peek() string {
	if len(r.tokens) == 0 {
		return ""
	}
	return r.tokens[0]
}

func (r *dateReader) next() string {
	token := r.peek()
	r.tokens = r.tokens[min(1, len(r.tokens)):]
	return token
}

func (r *dateReader) skip(token string) bool { return r.peek() == token && r.next() != "" }

func isDigits(token string) bool { return token != "" && token[0] >= '0' && token[0] <= '9' }

func signOf(token string) int { return strings.Count(token, "+") - strings.Count(token, "-") }

// numberOf reads at most nine significant digits.
func numberOf(digits string) int {
	digits = strings.TrimLeft(digits, "0")
	n, _ := strconv.Atoi(digits[:min(len(digits), 9)]) // none is 0
	return n
}

// field adds the next token to a list, if it is a number of just so many digits within a range.
func (r *dateReader) field(list *[]int, digits, least, most int) bool {
	token := r.peek()
	if !isDigits(token) || len(token) != digits || numberOf(token) < least || numberOf(token) > most {
		return false
	}
	*list = append(*list, numberOf(r.next()))
	return true
}

func (r *dateReader) fraction() bool {
	token := r.next()
	r.clock = append(r.clock, numberOf((token + "00")[:min(len(token)+2, 3)]))
	return isDigits(token)
}

// readISO stops where the text departs from the format. After a T that is an error.
func (r *dateReader) readISO() bool {
	if sign := signOf(r.peek()); sign != 0 {
		r.next()
		// There is no year minus zero.
		if sign < 0 && r.skip("000000") || !r.field(&r.date, 6, 0, 999_999) {
			return true
		}
		r.date[0] *= sign
	} else if !r.field(&r.date, 4, 0, 9999) {
		return true
	}
	if r.skip("-") && (!r.field(&r.date, 2, 1, 12) || r.skip("-") && !r.field(&r.date, 2, 1, 31)) {
		return true
	}
	if !r.skip("t") {
		if r.iso = r.peek() == ""; r.iso {
			r.zoneSign = 1
		}
		return true
	}
	r.iso = true
	if !r.field(&r.clock, 2, 0, 24) || !r.skip(":") || !r.field(&r.clock, 2, 0, 59) ||
		r.skip(":") && (!r.field(&r.clock, 2, 0, 59) || r.skip(".") && !r.fraction()) {
		return false
	}
	if r.skip("z") {
		r.zoneSign = 1
	} else if r.zoneSign = signOf(r.peek()); r.zoneSign != 0 {
		r.next()
		var zone []int
		if r.field(&zone, 4, 0, 2359) {
			zone = []int{zone[0] / 100, zone[0] % 100}
		} else if !r.field(&zone, 2, 0, 23) || !r.skip(":") || !r.field(&zone, 2, 0, 59) {
			return false
		}
		r.zoneHour, r.zoneMinute = zone[0], zone[1]
	}
	return r.peek() == "" && r.zoneMinute < 60
}

func (r *dateReader) readLoosely() bool {
	for r.peek() != "" {
		token, begun := r.next(), len(r.date)+len(r.clock) > 0
		ok := true
		switch sign := signOf(token); {
		case isDigits(token):
			ok = r.readNumber(numberOf(token))
		case token[0] >= 'A':
			// Unknown words, such as weekdays, may only come first.
			ok = r.readWord(token, begun) || !begun && !isDigits(r.peek())
		case sign != 0 && (len(r.clock) > 0 || r.zoneSign != 0 && r.zoneHour == 0 && r.zoneMinute == 0 && !r.wantsZoneMinute):
			ok = r.readOffset(sign)
		case sign != 0 || token == ")":
			ok = !begun
		}
		if !ok {
			return false
		}
	}
	return len(r.date) > 0 && len(r.date) <= 3 && len(r.clock) <= 4
}

func (r *dateReader) readNumber(n int) bool {
	inClock := (len(r.clock) == 1 || len(r.clock) == 2) && n < 60 || len(r.clock) == 3 && n < 1000
	endClock := func() { r.clock = append(r.clock, 0, 0)[:4] }
	switch {
	case r.skip(":"):
		if r.clock = append(r.clock, n); r.skip(":") {
			r.clock = append(r.clock, 0)
			return len(r.clock) == 2
		}
		r.skip(".")
	case r.skip(".") && inClock:
		r.clock = append(r.clock, n)
		defer endClock()
		return r.fraction()
	case r.wantsZoneMinute && n < 60:
		r.zoneMinute, r.wantsZoneMinute = n, false
	case inClock:
		r.clock = append(r.clock, n)
		endClock()
		return slices.Contains([]string{"", " ", "z", "+", "-"}, r.peek())
	default:
		r.date = append(r.date, n)
		r.skip("-")
	}
	return true
}

var (
	monthNames = []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}
	// zoneNames has the names for each number of hours behind UTC.
	zoneNames = [][]string{0: {"z", "ut", "utc", "gmt"}, 4: {"edt"}, 5: {"est", "cdt"}, 6: {"cst", "mdt"}, 7: {"mst", "pdt"}, 8: {"pst"}}
)

func (r *dateReader) readWord(word string, begun bool) bool {
	month := slices.Index(monthNames, word[:min(len(word), 3)])
	zone := slices.IndexFunc(zoneNames, func(names []string) bool { return slices.Contains(names, word) })
	switch {
	case (word == "am" || word == "pm") && len(r.clock) > 0:
		r.half = word
	case month >= 0:
		r.namedMonth = month + 1
		r.skip("-")
	case zone >= 0 && begun:
		r.zoneSign, r.zoneHour, r.zoneMinute, r.wantsZoneMinute = -1, zone, 0, false
	default:
		return false
	}
	return true
}

func (r *dateReader) readOffset(sign int) bool {
	digits := ""
	if isDigits(r.peek()) {
		digits = r.next()
	}
	r.zoneSign, r.zoneHour, r.zoneMinute, r.wantsZoneMinute = sign, numberOf(digits), 0, r.peek() == ":"
	if !r.wantsZoneMinute && len(digits) > 2 {
		r.zoneHour, r.zoneMinute = r.zoneHour/100, r.zoneHour%100
	}
	return r.wantsZoneMinute || digits != "" && len(digits) <= 4
}

// calendarDate puts the numbers in order. A missing one is 1, which is why a date with no year lies in 2001.
func (r *dateReader) calendarDate() (year, month, date int) {
	n := slices.Concat(r.date, []int{1, 1})
	switch yearFirst := r.iso || n[0] < 1 || n[0] > 31; {
	case r.namedMonth == 0 && yearFirst:
		year, month, date = n[0], n[1], n[2]
	case r.namedMonth == 0:
		year, month, date = n[2], n[0], n[1]
	case yearFirst:
		year, month, date = n[0], r.namedMonth, n[1]
	default:
		year, month, date = n[1], r.namedMonth, n[0]
	}
	if !r.iso && year >= 0 && year < 100 {
		year = 1950 + (year+50)%100
	}
	return year, month, date
}
