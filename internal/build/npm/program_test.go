package npm

import (
	"errors"
	"testing"
)

func TestAProgramsPackages(t *testing.T) {
	f := newFixture(t, files{SettingsFile: "[servers.a]\npackage = 'top@^1'"})
	for _, id := range []string{"top@1.0.0", "top@2.0.0", "middle@1.0.0", "zod@3.0.0", "zod@4.0.0", "stranger@1.0.0"} {
		f.registry.publish(id, "")
	}
	f.registry.list("top@1.0.0", "dependencies", files{"middle": "1"})
	f.registry.list("middle@1.0.0", "dependencies", files{"zod": "^3"})
	follow := func(chain string) (string, error) {
		r := f.open()
		pkg, err := f.follow(r, SettingsFile, chain)
		must(t, r.Close())
		return pkg.Name + "@" + pkg.Version, err
	}
	_, err := follow("top@^1 stranger")
	equal(t, errors.Is(err, ErrUndeclared), true)

	// The second time, the lock has all the answers.
	for range 2 {
		f.ageMetadata()
		f.registry.seen()
		id, err := follow("top@^1 zod")
		must(t, err)
		equal(t, id, "zod@3.0.0")
	}
	equal(t, len(f.registry.seen()), 0)
}
