package upload

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

// The limits of one upload, unpacked.
const (
	MaxFiles = 1000
	MaxBytes = 16 << 20

	maxPath = 240
)

const lockName = "toolrack.lock"

// Files are the source of a toolset, by paths with forward slashes.
type Files map[string][]byte

// Accepts says whether an upload may have a file of this name.
func Accepts(name string) bool { return pathFault(name) == "" && kindFault(name) == "" }

func pathFault(name string) string {
	odd := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(`\:`, r) }
	switch {
	case len(name) > maxPath:
		return fmt.Sprintf("a path may have at most %d bytes", maxPath)
	case !fs.ValidPath(name) || name == "." || !filepath.IsLocal(name):
		return `a path must be relative and stay inside the upload, with no "." or ".." in it`
	case strings.ContainsFunc(name, odd):
		return "a path may have no backslash, colon or control character"
	}
	return ""
}

func kindFault(name string) string {
	data := []string{".json", ".txt", ".md", ".html", ".css", ".sql", ".csv", ".tsv", ".xml", ".yaml", ".yml", ".graphql", ".gql"}
	switch ext := path.Ext(name); {
	case slices.Contains(strings.Split(guard.Fold(name), "/"), "node_modules"):
		return "node_modules cannot be uploaded. Name the packages in package.json, and the server fetches them"
	case guard.Unreadable(name):
		return "this file may hold credentials, so it cannot be uploaded. Store each as a secret of the tenant, and name it under [secrets]"
	case bundle.IsSource(name), slices.Contains(data, ext), name == config.FileName, name == lockName, path.Base(name) == "LICENSE":
		return ""
	case ext == ".py":
		return "Python cannot run here. Write the tool in TypeScript or JavaScript"
	}
	return "an upload may have only TypeScript, JavaScript, " + config.FileName + " at its top, and data: " + strings.Join(data, " ")
}

func errTooMany() error {
	return refuse(diag.Problem{Message: fmt.Sprintf("an upload may have at most %d files", MaxFiles)})
}

func errTooLarge() error {
	return refuse(diag.Problem{Message: fmt.Sprintf("an upload may have at most %d MB, unpacked", MaxBytes>>20)})
}

// badPath quotes a name, which may hold anything.
func badPath(name, fault string) diag.Problem {
	return diag.Problem{Message: fmt.Sprintf("%.*q: %s", maxPath, name, fault)}
}

func (f Files) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f Files) validate() error {
	if len(f) > MaxFiles {
		return errTooMany()
	}
	var problems []diag.Problem
	size, taken := 0, spellings{}
	for _, name := range f.names() {
		if size += len(f[name]); size > MaxBytes {
			return errTooLarge()
		}
		if fault := pathFault(name); fault != "" {
			problems = append(problems, badPath(name, fault))
		} else if fault := kindFault(name); fault != "" {
			problems = append(problems, diag.Problem{File: name, Message: fault})
		} else if other := taken.claim(name); other != "" {
			problems = append(problems, diag.Problem{File: name, Message: "it clashes with " + other + ". Names must differ by more than letter case"})
		} else if !utf8.Valid(f[name]) {
			problems = append(problems, diag.Problem{File: name, Message: "the file is not UTF-8 text. Save it as UTF-8"})
		}
	}
	if len(problems) > 0 {
		return refuse(problems...)
	}
	return nil
}

// spellings has each file and folder by the name that every file system would take for it. A folder's ends in a slash.
type spellings map[string]string

// claim adds a file and its folders, and returns the name that one of them clashes with, if any.
func (s spellings) claim(file string) (other string) {
	for name, mark := file, ""; name != "."; name, mark = path.Dir(name), "/" {
		key := guard.Fold(norm.NFC.String(name))
		if other, ok := s[key]; ok && other != name+mark {
			return other
		}
		s[key] = name + mark
	}
	return ""
}

// digest names the source together with the packages that were pinned for it.
func (f Files) digest(lock []byte) string {
	parts := [][]byte{lock}
	for _, name := range f.names() {
		parts = append(parts, []byte(name), f[name])
	}
	return cache.Digest(parts...)
}

func (f Files) write(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range f {
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(name, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// maxProblems is how many problems or warnings are shown.
const maxProblems = 50

func describe(problems []diag.Problem) []string {
	var lines []string
	for _, problem := range problems[:min(len(problems), maxProblems)] {
		lines = append(lines, fmt.Sprintf("%.4000s", problem.Error()))
	}
	if more := len(problems) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

func refuse(problems ...diag.Problem) error {
	return tool.Errorf(tool.InvalidInput, "the upload is refused:\n%s", strings.Join(describe(problems), "\n"))
}
