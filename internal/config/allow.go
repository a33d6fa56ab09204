package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
)

// draftPatience is how long an edit waits for another to finish.
const draftPatience = 5 * time.Second

// AddGrant adds values to a list under [allow] in the toolrack.toml of dir, which it creates if need be.
// toolset is a named toolset or a server, or empty for the project's own. It returns the values that were not there yet.
// The rest of the file stays byte for byte, and on an error all of it does.
func AddGrant(dir, toolset, kind string, values ...string) (added []string, err error) {
	index := slices.Index(GrantKinds(), kind)
	if index < 0 {
		return nil, fmt.Errorf("%q is not a kind of grant. The kinds are %s", kind, strings.Join(GrantKinds(), ", "))
	}
	grants := make([]string, len(values))
	for i, value := range values {
		if grants[i], err = grantKinds[index].parse(value); err != nil {
			return nil, fmt.Errorf("cannot allow %s: %w", kind, err)
		}
	}
	err = rewrite(dir, func(source []byte) (edited []byte, err error) {
		edited, added, err = grant(source, toolset, grantKinds[index], grants)
		return edited, err
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

// grant gives source with those of values that it lacks.
func grant(source []byte, toolsetName string, kind grantKind, values []string) (edited []byte, added []string, err error) {
	doc, err := parseDocument(source)
	if err != nil {
		return nil, nil, err
	}
	want, err := decode(doc)
	if err != nil {
		return nil, nil, err
	}
	toolset, owner := &want.Project, doc.root
	if toolsetName != "" {
		index := slices.IndexFunc(want.toolsets(), func(t *Toolset) bool { return t.Name == toolsetName })
		if index < 0 {
			return nil, nil, fmt.Errorf("%s has no toolset %q. Add [toolsets.%s] with its include first", FileName, toolsetName, toolsetName)
		}
		toolset = want.toolsets()[index]
		owner = doc.root.get(toolset.Table(), toolsetName)
	}

	granted := kind.in(&toolset.Allow)
	for _, value := range values {
		for secret := range toolset.Secrets {
			if kind.name == "env" && coversVariable(value, secret) {
				return nil, nil, fmt.Errorf("%s is a secret in %s, so the tool gets a placeholder. To hand it the value, set reveal = true there", secret, FileName)
			}
		}
		if !slices.Contains(*granted, value) {
			*granted, added = append(*granted, value), append(added, value)
		}
	}
	if len(added) == 0 {
		return source, nil, nil
	}

	// A file in another encoding is written back as UTF-8.
	mark := source[:len(source)-len(bytes.TrimPrefix(source, []byte(bom)))]
	edited = slices.Concat(mark, doc.withGrants(owner, kind.name, added))
	if got, err := Parse(edited); err != nil || !sameSettings(got, want) {
		return nil, nil, fmt.Errorf("cannot add to %s without changing something else in it. Add %s to allow.%s by hand",
			FileName, strings.Join(added, ", "), kind.name)
	}
	return edited, added, nil
}

// sameSettings compares all but line numbers and what follows from a grant, which it clears.
func sameSettings(a, b *Config) bool {
	for _, config := range []*Config{a, b} {
		for _, toolset := range config.toolsets() {
			toolset.Databases = nil
		}
		for i := range config.Servers {
			config.Servers[i].Line = 0
		}
		for name, tool := range config.Tools {
			tool.Line = 0
			config.Tools[name] = tool
		}
	}
	return reflect.DeepEqual(a, b)
}

// rewrite replaces toolrack.toml in one step with what edit makes of it. The draft is created before the file
// is read, and only one can exist, so edits made at the same time take turns and none is lost.
func rewrite(dir string, edit func(source []byte) ([]byte, error)) error {
	path := filepath.Join(dir, FileName)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft, err := createDraft(path + ".new")
	if err != nil {
		return err
	}
	renamed := false
	defer func() {
		if !renamed {
			draft.Close()
			os.Remove(draft.Name())
		}
	}()

	source, err := readFile(dir, FileName)
	if err != nil {
		return err
	}
	edited, err := edit(source)
	if err != nil || bytes.Equal(edited, source) {
		return err
	}
	if err = fill(draft, edited, path); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", FileName, err)
	}
	renamed = true
	return nil
}

func createDraft(path string) (*os.File, error) {
	for deadline := time.Now().Add(draftPatience); ; time.Sleep(5 * time.Millisecond) {
		draft, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		switch {
		case err == nil:
			return draft, nil
		case !errors.Is(err, fs.ErrExist):
			return nil, fmt.Errorf("cannot write %s: %w", FileName, err)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("cannot write %s while %s exists. If no other toolrack is adding a grant, remove it", FileName, path)
		}
	}
}

// fill gives the draft its content and the mode of the file that it replaces, and closes it.
func fill(draft *os.File, content []byte, replaced string) error {
	if info, err := os.Stat(replaced); err == nil {
		if err := draft.Chmod(info.Mode().Perm()); err != nil {
			return err
		}
	}
	_, err := draft.Write(content)
	return errors.Join(err, draft.Sync(), draft.Close())
}
