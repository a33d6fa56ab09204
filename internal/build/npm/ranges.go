package npm

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
)

// Ranges are read here, as npm reads them. The semver library's own differ at zero versions, wildcards and prereleases.

var (
	termPattern = sync.OnceValue(func() *regexp.Regexp {
		const part, labels = `(\d+|[xX*])`, `[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`
		return regexp.MustCompile(`^(~>?|\^|[<>]?=?)[v=]*` + part + `(?:\.` + part + `(?:\.` + part + `(?:-?(` + labels + `))?)?)?(?:\+` + labels + `)?$`)
	})
	spaceAfterOperator = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([<>=~^])\s+`) })
)

// A bound compares a version with one other. Its operator is <, <=, =, >= or >.
type bound struct {
	operator string
	version  *semver.Version
}

// An interval holds the versions that are within all of its bounds.
type interval []bound

func (in interval) has(v *semver.Version) bool {
	// A prerelease is admitted only where a bound names a prerelease of the same version.
	admitted := v.Prerelease() == ""
	for _, b := range in {
		if !strings.Contains(b.operator, [...]string{"<", "=", ">"}[v.Compare(b.version)+1]) {
			return false
		}
		w := b.version
		admitted = admitted || w.Prerelease() != "" && w.Major() == v.Major() && w.Minor() == v.Minor() && w.Patch() == v.Patch()
	}
	return admitted
}

// parseRange returns the alternatives of a range, or nil if text is none. Like npm, it passes over a word that it cannot read.
func parseRange(text string) (alternatives []interval) {
	for alternative := range strings.SplitSeq(text, "||") {
		terms := strings.Fields(spaceAfterOperator().ReplaceAllString(alternative, "$1"))
		if len(terms) == 3 && terms[1] == "-" {
			if ends := []string{">=" + terms[0], "<=" + terms[2]}; termPattern().MatchString(ends[0]) && termPattern().MatchString(ends[1]) {
				terms = ends
			}
		}
		var all interval
		understood := len(terms) == 0
		for _, term := range terms {
			if bounds, ok := parseTerm(term); ok {
				all, understood = append(all, bounds...), true
			}
		}
		all = slices.DeleteFunc(all, func(b bound) bool { return b.operator == ">=" && b.version.String() == "0.0.0" })
		if understood && len(all) == 0 {
			return []interval{all} // npm lets "any version" stand for the whole range
		} else if understood {
			alternatives = append(alternatives, all)
		}
	}
	return alternatives
}

// parseTerm reads one word of a range, such as ^1.2 or <=3.x.
func parseTerm(term string) (interval, bool) {
	match := termPattern().FindStringSubmatch(term)
	if match == nil {
		return nil, false
	}
	operator, prerelease := match[1], ""
	var given []uint64 // the numbers before the first wildcard
	for _, part := range match[2:5] {
		number, err := strconv.ParseUint(part, 10, 53)
		if err != nil && len(part) > 1 {
			return nil, false
		} else if err != nil {
			break
		}
		given = append(given, number)
	}
	exact := len(given) == 3
	if exact {
		prerelease = match[5]
	}
	version := func(numbers []uint64, prerelease string) *semver.Version {
		numbers = slices.Concat(numbers, []uint64{0, 0, 0})
		return semver.New(numbers[0], numbers[1], numbers[2], prerelease, "")
	}
	// after is the first version that does not begin with the first n numbers. "0" is the lowest prerelease.
	after := func(n int, prerelease string) *semver.Version {
		return version(append(slices.Clone(given[:n-1]), given[n-1]+1), prerelease)
	}
	from := bound{">=", version(given, prerelease)}

	switch {
	case len(given) == 0 && (operator == "<" || operator == ">"):
		return interval{{"<", version(nil, "0")}}, true
	case len(given) == 0:
		return nil, true
	case operator == "^":
		fixed := 1
		for fixed < len(given) && given[fixed-1] == 0 {
			fixed++
		}
		return interval{from, {"<", after(fixed, "0")}}, true
	case operator == "~" || operator == "~>":
		return interval{from, {"<", after(min(len(given), 2), "0")}}, true
	case exact && operator == "":
		return interval{{"=", from.version}}, true
	case exact || operator == ">=":
		return interval{{operator, from.version}}, true
	case operator == ">":
		return interval{{">=", after(len(given), "")}}, true
	case operator == "<":
		return interval{{"<", version(given, "0")}}, true
	case operator == "<=":
		return interval{{"<", after(len(given), "0")}}, true
	}
	return interval{from, {"<", after(len(given), "0")}}, true
}
