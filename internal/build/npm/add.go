package npm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/jsonvalue"
)

var errPinned = errors.New("toolrack's own sandbox packages have no project to change")

// Add fetches a package, given as name, name@range or name@tag, and records it
// in package.json. A name alone keeps the range that the project already gives it.
func (r *Resolver) Add(ctx context.Context, spec string) (Package, error) {
	if r.pinned != nil {
		return Package{}, errPinned
	}
	name, text := splitName(strings.TrimSpace(spec))
	if !validName(name) {
		return Package{}, errors.New("that is not a package of a registry. Give name, name@range, name@tag, an archive or a folder; " +
			"install a package from git or a URL with npm")
	}
	dir := r.project.dir
	req, known, err := r.project.request(dir, name)
	if err != nil {
		return Package{}, err
	}
	if text == "" && known && !req.implied {
		return r.Resolve(ctx, filepath.Join(dir, "package.json"), name)
	}

	want, err := parseSpec(name, cmp.Or(text, req.text))
	if err != nil {
		return Package{}, err
	}
	s := selection{Resolver: r}
	var rel release
	if text == "" && known {
		rel, err = s.forRequest(ctx, req) // the project may be running a locked version already
	} else {
		rel, err = r.registry.pick(ctx, want)
	}
	if err != nil {
		return Package{}, err
	}
	rel = r.lock.vouch(rel)
	pkg, err := r.store.fetch(ctx, rel)
	if err != nil {
		return Package{}, err
	}
	if text == "" || want.tag || want.text == "" {
		if text = "^" + rel.Version; rel.Name != name {
			text = "npm:" + rel.Name + "@" + text
		}
	}
	if err := r.declare(name, text); err != nil {
		return Package{}, fmt.Errorf("recording %s in package.json: %w", name, err)
	}
	r.record([]choice{{choiceKey{folder: ".", name: name}, text, rel}})
	return pkg, nil
}

// declare sets name's range in package.json, in the section that has it or else in dependencies.
func (r *Resolver) declare(name, text string) error {
	defer r.store.exclusive()()
	dir := r.project.dir
	defer r.project.manifests.Delete(dir)
	m, err := readManifest(dir)
	if err != nil {
		return err
	}
	section := "dependencies"
	if _, ok := m.Optional[name]; ok {
		section = "optionalDependencies"
	} else if _, ok := m.Dev[name]; ok && m.Dependencies[name] == "" {
		section = "devDependencies"
	}
	file := filepath.Join(dir, "package.json")
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = []byte("{\n  \"private\": true\n}\n"), nil
	}
	if err == nil {
		data, err = setDependency(data, section, name, text)
	}
	if err != nil {
		return err
	}
	return replaceFile(file, data, 0o644)
}

// setDependency edits the text of a package.json, so that the rest stays as its author wrote it.
func setDependency(data []byte, section, name, text string) ([]byte, error) {
	start := bytes.IndexByte(data, '{')
	if start < 0 {
		return nil, errors.New("it is not a JSON object")
	}
	top, err := scanObject(data, start)
	if err != nil {
		return nil, err
	}
	l := layout{newline: "\n", indent: "  "}
	if bytes.Contains(data, []byte("\r\n")) {
		l.newline = "\r\n"
	}
	if len(top.members) > 0 {
		lead := data[start+1 : top.members[0].key]
		if i := bytes.LastIndexByte(lead, '\n'); i >= 0 {
			l.indent = string(lead[i+1:])
		} else {
			l = layout{}
		}
	}
	i := top.index(section)
	if i < 0 || data[top.members[i].value] != '{' {
		return setDependency(l.set(data, top, 1, len(top.members), section, "{}"), section, name, text)
	}
	deps, err := scanObject(data, top.members[i].value)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(deps.members, func(m member) bool { return m.name > name })
	if at < 0 {
		at = len(deps.members)
	}
	return l.set(data, deps, 2, at, name, jsonvalue.Compact(text)), nil
}

// object is the place of a JSON object, and of its members, in a text.
type object struct {
	open, close int
	members     []member
}

type member struct {
	name            string
	key, value, end int
}

func scanObject(data []byte, open int) (object, error) {
	o := object{open: open}
	dec := json.NewDecoder(bytes.NewReader(data[open:]))
	offset := func() int { return open + int(dec.InputOffset()) }
	if _, err := dec.Token(); err != nil {
		return o, err
	}
	for dec.More() {
		key := offset() + bytes.IndexByte(data[offset():], '"')
		name, err := dec.Token()
		var value json.RawMessage
		if err := errors.Join(err, dec.Decode(&value)); err != nil {
			return o, err
		}
		o.members = append(o.members, member{fmt.Sprint(name), key, offset() - len(value), offset()})
	}
	_, err := dec.Token()
	o.close = offset() - 1
	return o, err
}

// index finds the last member of that name, which is the one that counts.
func (o object) index(name string) int {
	for i, m := range slices.Backward(o.members) {
		if m.name == name {
			return i
		}
	}
	return -1
}

// layout is how a file breaks and indents its lines. Both are empty for a file of one line.
type layout struct{ newline, indent string }

// set replaces the value of a member of o, or inserts the member at a position.
func (l layout) set(data []byte, o object, depth, at int, name, value string) []byte {
	splice := func(from, to int, text string) []byte { return slices.Concat(data[:from], []byte(text), data[to:]) }
	line := func(depth int) string { return l.newline + strings.Repeat(l.indent, depth) }
	if i := o.index(name); i >= 0 {
		return splice(o.members[i].value, o.members[i].end, value)
	}
	pair := jsonvalue.Compact(name) + ": " + value
	switch {
	case len(o.members) == 0:
		return splice(o.open+1, o.close, line(depth)+pair+line(depth-1))
	case at < len(o.members):
		return splice(o.members[at].key, o.members[at].key, pair+","+line(depth))
	}
	end := o.members[at-1].end
	return splice(end, end, ","+line(depth)+pair)
}
