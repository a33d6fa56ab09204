package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/textfile"
)

// EnvFileName is the name of the file that holds a project's variables.
const EnvFileName = ".env"

// Env is the process's environment laid over a project's .env. The zero Env has no file.
type Env struct {
	file map[string]string
	// fixed leaves out the process's environment.
	fixed bool
}

// FixedEnv returns an Env that has these variables, and none of the process's.
func FixedEnv(values map[string]string) *Env { return &Env{file: values, fixed: true} }

// LoadEnv reads the .env in dir, if there is one. An error is one or more [diag.Problem] values,
// which name a line and never show what is on it.
func LoadEnv(dir string) (*Env, error) {
	// Python's virtual environments are often a folder of this name.
	if info, err := os.Stat(filepath.Join(dir, EnvFileName)); err == nil && info.IsDir() {
		return &Env{}, nil
	}
	source, err := readFile(dir, EnvFileName)
	if err != nil {
		return nil, err
	}
	if len(source) > maxFileSize {
		return nil, diag.Problem{File: EnvFileName, Message: "the file is larger than 256KB. Keep bulk data in a file of its own"}
	}
	file, err := parseEnv(string(textfile.Decode(source)))
	if err != nil {
		return nil, err
	}
	return &Env{file: file}, nil
}

// Lookup gives a variable's value. The process's environment wins over the file, even where its value is empty.
func (e *Env) Lookup(name string) (string, bool) {
	if value, ok := os.LookupEnv(name); ok && !e.fixed {
		return value, true
	}
	value, ok := e.file[name]
	return value, ok
}

// InFile reports whether .env sets the variable.
func (e *Env) InFile(name string) bool {
	_, ok := e.file[name]
	return ok
}

// Names lists every variable that Lookup finds, the process's and the file's, sorted.
func (e *Env) Names() []string {
	names := slices.Collect(maps.Keys(e.file))
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); name != "" && !e.fixed {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// parseEnv gives the values that Node's dotenv does, since a project's .env was written for it.
// Go's godotenv would expand the $ in a password, and quotes values in its errors.
// A line that dotenv passes over in silence is an error here.
func parseEnv(text string) (map[string]string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	values := map[string]string{}
	var problems []diag.Problem
	for number := 1; text != ""; {
		line, _, _ := strings.Cut(text, "\n")
		length, fault := len(line), ""
		if !isBlank(line) {
			if name, start, ok := cutName(line); !ok {
				fault = "expected NAME=value. Start a comment with #, and put a value of several lines in quotes"
			} else if value, size, ok := cutValue(text[start:]); !ok {
				fault = "the value's opening quote is not closed. If it is part of the value, put the whole in another kind of quote"
			} else {
				values[name], length = value, start+size
			}
		}
		if fault != "" {
			problems = append(problems, diag.Problem{File: EnvFileName, Line: number, Message: fault})
		}
		number += 1 + strings.Count(text[:length], "\n")
		_, text, _ = strings.Cut(text[length:], "\n")
	}
	return values, joinProblems(problems)
}

// isBlank reports whether text has only spaces or a comment before its first line ends.
func isBlank(text string) bool {
	text = strings.TrimLeft(text, blanks)
	return text == "" || text[0] == '#' || text[0] == '\n'
}

// blanks includes the no-break space that comes with text copied from a web page, and the mark left where files were joined.
const blanks = " \t\v\f\u00A0" + bom

// cutName reads "NAME=", "export NAME=" or "NAME: ", and gives the offset of the value.
func cutName(line string) (name string, start int, ok bool) {
	separator := strings.IndexAny(line, "=:")
	if separator < 0 {
		return "", 0, false
	}
	name, rest := strings.Trim(line[:separator], blanks), line[separator+1:]
	if exported, ok := strings.CutPrefix(name, "export"); ok && strings.IndexAny(exported, blanks) == 0 {
		name = strings.TrimLeft(exported, blanks)
	}
	separated := line[separator] == '=' || strings.IndexAny(rest, blanks) == 0
	return name, len(line) - len(strings.TrimLeft(rest, blanks)), separated && isVariable(name)
}

// cutValue reads the value at the start of text, and gives how many bytes it takes up.
func cutValue(text string) (value string, size int, ok bool) {
	line, _, _ := strings.Cut(text, "\n")
	value, _, _ = strings.Cut(line, "#")
	value = strings.TrimRight(value, blanks)
	if strings.IndexAny(value, "'\"`") != 0 {
		return value, len(line), true
	}
	mark := value[:1]
	if end := closingQuote(text); end > 0 {
		value = text[:end+1]
	} else if !strings.Contains(line[1:], mark) {
		return "", 0, false
	}
	size = len(value)
	if size > 1 && strings.HasSuffix(value, mark) {
		value = value[1 : size-1]
	}
	if mark == `"` {
		value = strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(value)
	}
	return value, size, true
}

// closingQuote finds the last quote that can end the value which text opens: one that ends its line,
// with a backslash before every quote on the way. It gives 0 when there is none.
func closingQuote(text string) int {
	end := 0
	for i := 1; i < len(text); i++ {
		if text[i] != text[0] {
			continue
		}
		if isBlank(text[i+1:]) {
			end = i
		}
		if text[i-1] != '\\' {
			break
		}
	}
	return end
}
