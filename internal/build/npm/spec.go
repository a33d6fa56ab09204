package npm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
)

var (
	namePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(@[\w~-][\w.~-]*/[\w~-]|[A-Za-z0-9~-])[\w.~-]*$`)
	})
	tagPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\w.!~*'()-]+$`)
	})
)

// validName reports whether name is a package name, and so is safe in a path or URL.
func validName(name string) bool {
	return len(name) <= 214 && namePattern().MatchString(name)
}

// validVersion reports whether v is exactly one version, and so is safe in a path or URL.
func validVersion(v string) bool {
	_, err := semver.StrictNewVersion(v)
	return err == nil
}

// splitName parts "name@rest", where the name may have a scope.
func splitName(s string) (name, rest string) {
	if s != "" {
		if i := strings.IndexByte(s[1:], '@'); i >= 0 {
			return s[:i+1], s[i+2:]
		}
	}
	return s, ""
}

// spec is what a line of package.json asks the registry for: a tag or a range.
type spec struct {
	name string // the real name, behind any alias
	text string
	tag  bool
	// intervals are the alternatives of a range.
	intervals []interval
}

func parseSpec(name, text string) (spec, error) {
	s := spec{name: name, text: strings.TrimSpace(text)}
	if target, ok := strings.CutPrefix(s.text, "npm:"); ok {
		s.name, s.text = splitName(target)
	}
	if !validName(s.name) {
		return spec{}, fmt.Errorf("%q is not a valid package name", s.name)
	}
	// The text is not repeated, since a URL may hold a token.
	if strings.ContainsAny(s.text, `:/\`) || strings.HasPrefix(s.text, ".") || strings.HasSuffix(s.text, ".tgz") {
		return spec{}, fmt.Errorf("%s comes from git, a file, a URL or a workspace, and toolrack fetches only from a registry. "+
			"Install it with npm or your own package manager: what is in node_modules wins", name)
	}
	s.intervals = parseRange(s.text)
	if s.tag = s.intervals == nil; s.tag && !tagPattern().MatchString(s.text) {
		return spec{}, fmt.Errorf("%q is neither a version range nor a tag of %s", s.text, s.name)
	}
	return s, nil
}

// allows reports whether version is in the range. A tag allows none.
func (s spec) allows(version string) bool {
	v, err := semver.StrictNewVersion(version)
	return err == nil && slices.ContainsFunc(s.intervals, func(in interval) bool { return in.has(v) })
}

func (s spec) fits(rel release) bool {
	return rel.Name == s.name && s.allows(rel.Version)
}

// keeps reports whether a release that was chosen earlier may stay.
func (s spec) keeps(rel release) bool {
	return rel.Name == s.name && (s.tag || s.anyVersion() || s.allows(rel.Version))
}

// anyVersion reports whether the range is "*", which takes even a prerelease that is tagged latest.
func (s spec) anyVersion() bool { return s.text == "" || s.text == "*" }

// newer orders two valid versions. Build metadata breaks a tie, so that the order is total.
func newer(a, b string) bool {
	if c := semver.MustParse(a).Compare(semver.MustParse(b)); c != 0 {
		return c > 0
	}
	return a > b
}
