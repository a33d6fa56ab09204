package knowledge

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
)

// Skipped says whether a search for documents passes over a file or folder of this name.
func Skipped(name string) bool {
	return name == "node_modules" || name == "dist" || strings.HasPrefix(name, ".")
}

// A scan is one look at a project's documents.
type scan struct {
	dir string
	// credentials are where the project's unreadable files lead, if they are links.
	credentials []string
	// firstOnly ends the scan at the first document.
	firstOnly bool

	files map[string]source
	// folders are absolute. A change in one of them may change the documents.
	folders  []string
	problems []diag.Problem
}

// A source is where a document's text is.
type source struct {
	// real is relative to the project, and has no link in it.
	real, stamp string
}

func newScan(dir string) *scan {
	s := &scan{dir: dir, files: map[string]source{}, folders: []string{dir}}
	entries, _ := os.ReadDir(dir) // What cannot be listed has no links.
	for _, entry := range entries {
		if guard.Unreadable(entry.Name()) {
			s.credentials = append(s.credentials, guard.Real(filepath.Join(dir, entry.Name())))
		}
	}
	return s
}

func (s *scan) warn(file, format string, args ...any) {
	s.problems = append(s.problems, diag.Problem{Warning: true, File: file, Message: fmt.Sprintf(format, args...)})
}

// locate follows the links in a path, and refuses to leave the project or to reach a protected file.
func (s *scan) locate(name string) (real string, info fs.FileInfo, err error) {
	target := guard.Real(filepath.Join(s.dir, name))
	real, err = filepath.Rel(s.dir, target)
	switch {
	case err != nil || !guard.Within(s.dir, target):
		return "", nil, errors.New("it leads out of the project")
	case guard.Unreadable(name), guard.Unreadable(real), slices.ContainsFunc(s.credentials, func(c string) bool { return guard.Within(c, target) }):
		return "", nil, errors.New("it is protected")
	}
	info, err = os.Stat(target)
	return real, info, err
}

// glob makes a pattern of a setting, which may also name a folder or a file as it is spelled.
func (s *scan) glob(setting string) (base string, matches func(file string) bool) {
	if _, err := os.Stat(filepath.Join(s.dir, setting)); err == nil {
		return setting, func(file string) bool { return setting == "." || strings.HasPrefix(file+"/", setting+"/") }
	}
	base, _ = doublestar.SplitPattern(setting)
	return base, func(file string) bool {
		return doublestar.MatchUnvalidated(setting, file) || doublestar.MatchUnvalidated(setting+"/**", file)
	}
}

func (s *scan) search(settings []string) *scan {
	for _, setting := range settings {
		base, matches := s.glob(setting)
		for above := path.Dir(base); above != "."; above = path.Dir(above) {
			s.folders = append(s.folders, filepath.Join(s.dir, above))
		}
		if !s.visit(base, matches, nil) {
			s.warn(config.FileName, "assistant.docs: %q holds no Markdown, MDX or text file", setting)
		}
	}
	return s
}

// visit takes in a file or all that is in a folder, and reports whether it met a document.
// above holds the folders that led here, so that a link to one of them is not followed.
func (s *scan) visit(name string, matches func(string) bool, above []string) (met bool) {
	real, info, err := s.locate(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		s.warn(name, "it is left out of the documents: %v", err)
	case info.IsDir() && !slices.Contains(above, real):
		s.folders = append(s.folders, filepath.Join(s.dir, real))
		entries, err := os.ReadDir(filepath.Join(s.dir, real))
		if err != nil {
			s.warn(name, "it is left out of the documents: %v", err)
		}
		for _, entry := range entries {
			if (!met || !s.firstOnly) && !Skipped(entry.Name()) && (!entry.Type().IsRegular() || IsDocument(entry.Name())) {
				met = s.visit(path.Join(name, entry.Name()), matches, append(above, real)) || met
			}
		}
	case info.Mode().IsRegular() && IsDocument(name) && matches(name):
		if filepath.ToSlash(real) != name {
			s.folders = append(s.folders, filepath.Join(s.dir, filepath.Dir(real)))
		}
		s.files[name] = source{real, fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())}
		return true
	}
	return met
}

// read stays inside the project even if a link has been put in the path since the scan.
func (s *scan) read(file string) (string, error) {
	opened, err := os.OpenInRoot(s.dir, s.files[file].real)
	if err != nil {
		return "", diag.Problem{File: file, Message: err.Error()}
	}
	defer opened.Close()
	text, err := io.ReadAll(io.LimitReader(opened, MaxBytes+1))
	return string(text), err
}

// Problems says which of the project's documents are left out or only partly understood. It reads them all.
func (l *Library) Problems() []diag.Problem {
	f := l.folder.Load()
	if f == nil {
		return nil
	}
	s := f.scan()
	for file := range s.files {
		text, err := s.read(file)
		if err == nil {
			_, err = parse(file, text)
		}
		if err != nil {
			s.warn(file, "%s", strings.TrimPrefix(err.Error(), file+": "))
		}
	}
	slices.SortStableFunc(s.problems, func(a, b diag.Problem) int { return strings.Compare(a.File, b.File) })
	return s.problems
}
