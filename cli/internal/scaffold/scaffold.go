// Package scaffold writes the files that a new tool and its editor need. It overwrites nothing that a person wrote.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/toolrack/toolrack/internal/sandbox/jslib/types"
	"github.com/toolrack/toolrack/tool"
)

//go:embed templates/*.ts templates/octopus.json templates/tsconfig.json
var templates embed.FS

const aikitFolder = ".aikit/tools"

// Styles lists the styles that there is a template for.
func Styles() []string {
	return []string{"toolrack", "ai-sdk", "openassistant", "aikit", "twinit", "octopus", "langchain", "opencode"}
}

// Packages lists the registry's packages that a style's template imports.
func Packages(style string) []string {
	return map[string][]string{
		"toolrack":      {"zod"},
		"ai-sdk":        {"zod", "ai"},
		"openassistant": {"zod"},
		"twinit":        {"zod"},
		"langchain":     {"zod", "@langchain/core"},
		"opencode":      {"@opencode-ai/plugin"},
	}[style]
}

// Defaults gives the folder, within the project at dir, that new tools go to, and the style that suits it.
func Defaults(dir string) (folder, style string) {
	if info, err := os.Stat(filepath.Join(dir, aikitFolder)); err == nil && info.IsDir() {
		return aikitFolder, "aikit"
	}
	return "tools", "toolrack"
}

// CheckName refuses a name that cannot be both a tool's and its file's.
func CheckName(name string) error {
	// A file whose name starts with _ is not searched for tools.
	if tool.ListedName(name) != name || strings.HasPrefix(name, "_") || !filepath.IsLocal(name) {
		return fmt.Errorf("%q cannot name a tool. Start with a letter, and use at most 64 letters, digits, _ and -", name)
	}
	return nil
}

// Tool writes a new tool into the project at dir, and returns the paths of its files within the project.
func Tool(dir, name, style string) (created []string, err error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	folder, _ := Defaults(dir)
	sources, err := fs.Glob(templates, "templates/"+style+".*")
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		file := path.Join(folder, name+path.Ext(source))
		if err := copyTemplate(source, filepath.Join(dir, file), name); err != nil {
			for _, partial := range created {
				os.Remove(filepath.Join(dir, partial))
			}
			if errors.Is(err, fs.ErrExist) {
				err = fmt.Errorf("%s already exists, and was left as it is. Choose another name", file)
			}
			return nil, err
		}
		created = append(created, file)
	}
	return created, nil
}

// Editor writes the built-in modules' types, and a tsconfig.json if there is none. It reports whether it wrote that.
func Editor(dir string) (wroteConfig bool, err error) {
	modules := filepath.Join(dir, "node_modules")
	if _, err := os.Stat(modules); errors.Is(err, fs.ErrNotExist) {
		if err := WriteNew(filepath.Join(modules, ".gitignore"), []byte("*\n"), 0o644); err != nil {
			return false, err
		}
	}
	// In @types they work under any tsconfig.json, and give way to a real package of the same name.
	for name, declarations := range types.Declarations() {
		folder := filepath.Join(modules, "@types", name)
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return false, err
		}
		if err := os.WriteFile(filepath.Join(folder, "index.d.ts"), []byte(declarations), 0o644); err != nil {
			return false, err
		}
	}
	if dir, err = filepath.Abs(dir); err != nil || isConfigured(dir) {
		return false, err
	}
	err = copyTemplate("templates/tsconfig.json", filepath.Join(dir, "tsconfig.json"), "")
	return err == nil, err
}

// Ignore adds a name to the .gitignore in dir, unless a line there already decides on it. It reports whether it has.
func Ignore(dir, name string) (added bool, err error) {
	file := filepath.Join(dir, ".gitignore")
	rules, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	for line := range strings.Lines(string(rules)) {
		pattern := strings.TrimRight(line, " \r\n")
		for _, prefix := range []string{"!", "**/", "/"} {
			pattern = strings.TrimPrefix(pattern, prefix)
		}
		if matches, _ := path.Match(pattern, name); matches {
			return false, nil
		}
	}
	if len(rules) > 0 && !bytes.HasSuffix(rules, []byte("\n")) {
		name = "\n" + name
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return false, err
	}
	_, err = out.WriteString(name + "\n")
	err = errors.Join(err, out.Close())
	return err == nil, err
}

// isConfigured looks in the folders above too, since a new file would hide their aliases from the tools.
func isConfigured(dir string) bool {
	for _, name := range []string{"tsconfig.json", "jsconfig.json"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	parent := filepath.Dir(dir)
	return parent != dir && isConfigured(parent)
}

func copyTemplate(source, target, toolName string) error {
	text, err := templates.ReadFile(source)
	if err != nil {
		return err
	}
	return WriteNew(target, bytes.ReplaceAll(text, []byte("TOOL_NAME"), []byte(toolName)), 0o644)
}

// WriteNew writes a file that must not exist yet, and leaves none behind when it fails.
func WriteNew(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}
