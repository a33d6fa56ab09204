package npm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// loadSettings reads what npm would: the environment, then the npmrc of the project, of the user,
// of the machine, and of npm's own installation. The first to set a key wins.
func loadSettings(dir string) (*settings, error) {
	s := &settings{values: map[string]string{}}
	s.add(environmentSettings())
	var failures []error
	read := func(file string) map[string]string {
		values, err := s.read(inHome(file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, fmt.Errorf("reading npm settings: %w", err))
		}
		return values
	}
	prefix, builtInFile := installation()
	builtIn := read(builtInFile)
	// Each source may say where the later ones are.
	setting := func(key, usual string) string { return cmp.Or(s.values[key], builtIn[key], usual) }
	for _, folder := range slices.Compact([]string{dir, newProject(dir).top()}) {
		s.add(read(filepath.Join(folder, ".npmrc")))
	}
	s.add(read(setting("userconfig", "~/.npmrc")))
	var global string
	if prefix = setting("prefix", prefix); prefix != "" {
		global = filepath.Join(inHome(prefix), "etc", "npmrc")
	}
	s.add(read(setting("globalconfig", global)))
	s.add(builtIn)
	return s, errors.Join(failures...)
}

// installation returns npm's default prefix, and the npmrc that came with npm. Each is "" if Node or npm is not installed.
func installation() (prefix, npmrc string) {
	folderOf := func(program string) string {
		path, err := exec.LookPath(program)
		if err != nil {
			return ""
		}
		return filepath.Dir(realPath(path))
	}
	node, npm := folderOf("node"), folderOf("npm")
	if runtime.GOOS == "windows" && npm != "" {
		return cmp.Or(os.Getenv("PREFIX"), node), filepath.Join(npm, "node_modules", "npm", "npmrc")
	}
	if node != "" {
		prefix = filepath.Join(os.Getenv("DESTDIR"), filepath.Dir(node))
	}
	if npm != "" {
		npmrc = filepath.Join(filepath.Dir(npm), "npmrc")
	}
	return cmp.Or(os.Getenv("PREFIX"), prefix), npmrc
}

// add lays a source under those that were added before.
func (s *settings) add(source map[string]string) {
	// These are two ways to give one date, so only the first source that has either counts.
	_, hasDate := s.values[beforeKey]
	if _, hasAge := s.values[ageKey]; hasDate || hasAge {
		delete(source, beforeKey)
		delete(source, ageKey)
	}
	if source != nil {
		maps.Copy(source, s.values)
		s.values = source
	}
}

func environmentSettings() map[string]string {
	const prefix = "npm_config_"
	values := map[string]string{}
	for _, pair := range os.Environ() {
		key, value, _ := strings.Cut(pair, "=")
		if value == "" || !strings.HasPrefix(strings.ToLower(key), prefix) {
			continue
		}
		if key = key[len(prefix):]; !strings.HasPrefix(key, "//") {
			key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
		}
		values[key] = value
	}
	return values
}

// read returns the settings of one file. The items of a list, written key[]=item, are joined by commas.
func (s *settings) read(file string) (map[string]string, error) {
	data, err := readText(file)
	if err != nil {
		return nil, err
	}
	variable := regexp.MustCompile(`\$\{[^${}]+\}`)
	expand := func(text string) string { return variable.ReplaceAllStringFunc(text, s.variable) }
	values := map[string]string{}
	for line := range strings.Lines(string(data)) {
		key, value, ok := strings.Cut(strings.TrimSpace(line), "=")
		if !ok || strings.HasPrefix(key, "#") || strings.HasPrefix(key, ";") {
			continue
		}
		key, value = expand(iniText(key)), expand(iniText(value))
		if list, ok := strings.CutSuffix(key, "[]"); ok {
			key, value = list, strings.TrimPrefix(values[list]+","+value, ",")
		}
		if key == "cafile" && value != "" && !filepath.IsAbs(inHome(value)) {
			value = filepath.Join(filepath.Dir(file), value)
		}
		values[key] = value
	}
	return values, nil
}

// variable gives the value of ${NAME} or ${NAME?}.
func (s *settings) variable(reference string) string {
	name, optional := strings.CutSuffix(reference[2:len(reference)-1], "?")
	value, ok := os.LookupEnv(name)
	if !ok && !optional && !slices.Contains(s.unset, name) {
		s.unset = append(s.unset, name)
	}
	return value
}

// iniText strips quotes or a trailing comment.
func iniText(text string) string {
	text = strings.TrimSpace(text)
	for _, quote := range []string{`"`, `'`} {
		if rest, ok := strings.CutPrefix(text, quote); ok {
			if inner, _, closed := strings.Cut(rest, quote); closed {
				return inner
			}
		}
	}
	if i := strings.IndexAny(text, ";#"); i >= 0 {
		text = text[:i]
	}
	return strings.TrimSpace(text)
}

// inHome expands a leading ~. It returns "" if there is no home folder.
func inHome(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, rest)
}
