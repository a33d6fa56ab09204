package npm

import (
	"errors"
	"os"
	"strings"
	"testing"
)

// list adds a field to the registry's entry for a version.
func (g *testRegistry) list(id, field string, value any) {
	name, version := splitName(id)
	g.versions[name][version].(map[string]any)[field] = value
}

func TestHoistedPackage(t *testing.T) {
	f := newFixture(t, depending(`"top":"^1"`))
	for _, id := range []string{"top@1.0.0", "middle@1.0.0", "leaf@1.0.0", "leaf@2.0.0", "stranger@1.0.0"} {
		f.registry.publish(id, "")
	}
	f.registry.list("top@1.0.0", "dependencies", files{"middle": "1"})
	f.registry.list("middle@1.0.0", "dependencies", files{"leaf": "^1", "top": "1"})
	_, err := f.try("stranger")
	equal(t, errors.Is(err, ErrUndeclared), true)
	f.expectNothingKept()

	f.expect("leaf", "leaf@1.0.0")
	f.ageMetadata()
	f.registry.seen()
	f.expect("leaf", "leaf@1.0.0")
	equal(t, len(f.registry.seen()), 0)

	f.write(depending(""))
	_, err = f.try("leaf")
	equal(t, errors.Is(err, ErrUndeclared), true)
}

func TestOptionalDependencies(t *testing.T) {
	f := newFixture(t, depending(`"top":"1"`))
	f.registry.publish("top@1.0.0", `"optionalDependencies":{"here":"1","listed":"1","unlisted":"1","gone":"1"}`)
	f.registry.publish("here@1.0.0", `"os":["!none"],"cpu":"`+string(thisMachine().CPU)+`"`)
	f.registry.publish("listed@1.0.0", `"cpu":["abacus"]`)
	f.registry.list("listed@1.0.0", "cpu", []string{"abacus"})
	f.registry.publish("unlisted@1.0.0", `"libc":["other"]`)
	f.expect("top here", "here@1.0.0")
	missing := func(names ...string) {
		t.Helper()
		for _, name := range names {
			_, err := f.try("top " + name)
			equal(t, errors.Is(err, ErrUndeclared), true)
		}
	}
	missing("listed", "unlisted", "gone")
	equal(t, strings.Contains(strings.Join(f.registry.seen(), " "), "/listed/-/"), false)

	// The lock is enough to leave them out again.
	must(t, os.RemoveAll(f.Cache))
	missing("listed", "unlisted")
	equal(t, strings.Contains(strings.Join(f.registry.seen(), " "), "listed"), false)
}
