package npm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
)

// SettingsFile is the importer of a package that a [servers] table names. Its name for [Resolver.Resolve] may have
// a range or a tag, as in name@^2, and package.json need not declare it. The lock keeps it under this label.
const SettingsFile = "toolrack.toml"

// forSettings takes the version that package.json asks for, unless the settings give a range or it asks for none.
func (s *selection) forSettings(ctx context.Context, named string) (release, error) {
	name, text := splitName(named)
	if !validName(name) {
		return release{}, fmt.Errorf("%q is not a package of a registry. Give name, name@range or name@tag", named)
	}
	req, declared, err := s.project.request(s.project.dir, name)
	if err != nil {
		return release{}, err
	}
	if text == "" && (declared || s.project.members()[name] != "") {
		return s.forRequest(ctx, req)
	}
	text = cmp.Or(text, "latest")
	want, err := parseSpec(name, text)
	if err != nil {
		return release{}, err
	}
	return s.choose(ctx, choiceKey{folder: SettingsFile, name: named}, text, want)
}

// settingsName says whether the settings still have a package. It errs towards yes, which only keeps an entry in the lock.
func (p *project) settingsName(named string) bool {
	text, _ := readText(filepath.Join(p.dir, SettingsFile)) // without them, nothing is named
	return bytes.Contains(text, []byte(named+`"`)) || bytes.Contains(text, []byte(named+`'`))
}
