package native

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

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
	rewrites []func(string) string
}

// compareText compares two texts in an order described as "TAG COLLATION SENSITIVITY NUMERIC IGNOREPUNCTUATION CASEFIRST".
func compareText(_ *State, args Args) (any, error) {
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
	a, b := args.String(1), args.String(2)
	for _, rewrite := range order.rewrites {
		a, b = rewrite(a), rewrite(b)
	}
	return order.collator.CompareString(a, b), nil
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
	keywords += cmp.Or(map[string]string{"base": "-ks-level1", "accent": "-ks-level2", "case": "-kc-true-ks-level1"}[sensitivity], "-ks-level3")
	if name = base.String(); name == "no" {
		name = "nb"
	}
	if script.String() == "Hant" || name == "sr" && script.String() == "Latn" {
		name += "-" + script.String()
	}

	order := &textOrder{collator: collate.New(language.Make(name + keywords))}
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
		order.rewrites = append(order.rewrites, func(text string) string { return demoteLetters(text, own) })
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
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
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

// demoteLetters puts a character that sorts last before each letter of another script.
func demoteLetters(text string, own []*unicode.RangeTable) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) && !unicode.In(r, own...) {
			out.WriteRune('\U0010FFFD')
		}
		out.WriteRune(r)
	}
	return out.String()
}
