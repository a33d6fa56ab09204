package native

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

const mostOrders = 64

// orders holds the orders in use, by their descriptions. A collator is not safe to share, so the lock covers its use.
var orders struct {
	sync.Mutex
	known map[string]*textOrder
}

// A textOrder is a collator, with what package collate lacks made up for by rewriting the texts.
type textOrder struct {
	collator *collate.Collator
	buffer   collate.Buffer
	rewrites []func(string) string
	// byCase has letter case, and not accents, tell apart texts that the collator finds equal.
	byCase bool
}

// withOrder makes a native function whose first argument describes an order, as
// "TAG COLLATION SENSITIVITY NUMERIC IGNOREPUNCTUATION CASEFIRST".
func withOrder(use func(*textOrder, Args) any) Func {
	return func(_ *State, args Args) (any, error) {
		orders.Lock()
		defer orders.Unlock()
		order := orders.known[args.String(0)]
		if order == nil {
			var err error
			if order, err = newTextOrder(args.String(0)); err != nil {
				return nil, err
			}
			if orders.known == nil || len(orders.known) == mostOrders {
				orders.known = map[string]*textOrder{}
			}
			orders.known[args.String(0)] = order
		}
		return use(order, args[1:]), nil
	}
}

func (o *textOrder) rewritten(text string) string {
	for _, rewrite := range o.rewrites {
		text = rewrite(text)
	}
	return text
}

func (o *textOrder) compare(texts Args) any {
	a, b := o.rewritten(texts.String(0)), o.rewritten(texts.String(1))
	result := o.collator.CompareString(a, b)
	if result == 0 && o.byCase {
		return strings.Compare(letterCases(a), letterCases(b))
	}
	return result
}

// key returns a text that sorts by its characters as the given one does in this order.
func (o *textOrder) key(texts Args) any {
	text := o.rewritten(texts.String(0))
	o.buffer.Reset()
	weights := o.collator.KeyFromString(&o.buffer, text)
	key := make([]byte, 0, 2*len(weights))
	for _, weight := range weights {
		key = utf8.AppendRune(key, rune(weight))
	}
	if o.byCase {
		key = append(key, "\x00\x00"+letterCases(text)...)
	}
	return string(key)
}

func letterCases(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsUpper(r):
			return '1'
		case unicode.IsLower(r):
			return '0'
		}
		return -1
	}, text)
}

func newTextOrder(description string) (*textOrder, error) {
	var name, collation, sensitivity, caseFirst string
	var numeric, ignorePunctuation bool
	if _, err := fmt.Sscan(description, &name, &collation, &sensitivity, &numeric, &ignorePunctuation, &caseFirst); err != nil {
		return nil, fmt.Errorf("%q describes no order of texts: %w", description, err)
	}
	tag := language.Make(name)
	base, _ := tag.Base()
	script, _ := tag.Script()
	region, _ := tag.Region()
	// The keywords are in alphabetical order, which the parser needs.
	keywords := "-u"
	if collation != "default" {
		keywords += "-co-" + collation
	}
	if base.String() == "fr" && region.String() == "CA" {
		keywords += "-kb-true"
	}
	keywords += cmp.Or(map[string]string{"base": "-ks-level1", "accent": "-ks-level2", "case": "-ks-level1"}[sensitivity], "-ks-level3")
	if name = base.String(); name == "no" || name == "nb" {
		name = "nn" // it sorts the same, and the collator does not find the others
	}
	if script.String() == "Hant" || name == "sr" && script.String() == "Latn" {
		name += "-" + script.String()
	}

	order := &textOrder{collator: collate.New(language.Make(name + keywords)), byCase: sensitivity == "case"}
	if ignorePunctuation {
		order.rewrites = append(order.rewrites, withoutPunctuation)
	}
	if caseFirst == "upper" {
		order.rewrites = append(order.rewrites, swapCase)
	}
	if numeric {
		order.rewrites = append(order.rewrites, countDigits)
	}
	if own := leadingScripts(script.String()); own != nil {
		order.rewrites = append(order.rewrites, func(text string) string { return promoteScripts(text, own) })
	}
	return order, nil
}

func withoutPunctuation(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPunct(r) || unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}

func swapCase(text string) string {
	return strings.Map(func(r rune) rune {
		lower, upper := unicode.ToLower(r), unicode.ToUpper(r)
		switch {
		case unicode.ToLower(upper) != lower || unicode.ToUpper(lower) != upper:
			return r
		case r == upper:
			return lower
		}
		return upper
	}, text)
}

var digitRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9]+`) })

// countDigits puts its length before each number, so that numbers sort by value. The collator's own option misplaces zero.
func countDigits(text string) string {
	return digitRun().ReplaceAllStringFunc(text, func(digits string) string {
		digits = strings.TrimLeft(digits, "0")
		return strings.Repeat("9", len(digits)/9) + string(rune('0'+len(digits)%9)) + digits
	})
}

// leadingScripts are those that sort before Latin for the readers of a script.
func leadingScripts(script string) []*unicode.RangeTable {
	return map[string][]*unicode.RangeTable{
		"Arab": {unicode.Arabic}, "Armn": {unicode.Armenian}, "Beng": {unicode.Bengali}, "Cyrl": {unicode.Cyrillic},
		"Deva": {unicode.Devanagari}, "Geor": {unicode.Georgian}, "Grek": {unicode.Greek}, "Hans": {unicode.Han},
		"Hant": {unicode.Han}, "Hebr": {unicode.Hebrew}, "Kore": {unicode.Hangul, unicode.Han}, "Taml": {unicode.Tamil},
		"Telu": {unicode.Telugu}, "Thai": {unicode.Thai},
	}[script]
}

// promoteScripts puts the last digit before each run of the given scripts, which then sorts between numbers and letters.
func promoteScripts(text string, own []*unicode.RangeTable) string {
	var out strings.Builder
	inRun := false
	for _, r := range text {
		isOwn := unicode.In(r, own...)
		if isOwn && !inRun {
			out.WriteByte('9')
		}
		inRun = isOwn || inRun && unicode.IsMark(r)
		out.WriteRune(r)
	}
	return out.String()
}
