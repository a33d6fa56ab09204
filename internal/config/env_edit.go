package config

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/textfile"
)

// AddVariables appends variables to the .env in dir, which it creates for its owner alone. It changes no value that is there.
func AddVariables(dir string, values map[string]string) error {
	source, err := readFile(dir, EnvFileName)
	if err != nil {
		return err
	}
	want, err := parseEnv(string(textfile.Decode(source)))
	if err != nil {
		return err
	}
	var added []byte
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, taken := want[name]; taken {
			return fmt.Errorf("%s has %s already", EnvFileName, name)
		}
		line, ok := variableLine(name, values[name])
		if !ok {
			return fmt.Errorf("%s cannot hold the value of %s, which has every kind of quote", EnvFileName, name)
		}
		added, want[name] = append(added, line...), values[name]
	}
	if len(source) > 0 && !bytes.HasSuffix(source, []byte("\n")) {
		added = append([]byte("\n"), added...)
	}
	if got, err := parseEnv(string(textfile.Decode(slices.Concat(source, added)))); err != nil || !maps.Equal(got, want) {
		return fmt.Errorf("cannot add to %s without changing what is in it. Save it as UTF-8", EnvFileName)
	}
	file, err := os.OpenFile(filepath.Join(dir, EnvFileName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(added)
	return errors.Join(err, file.Close())
}

// variableLine spells a variable in the plainest way that reads back the same.
func variableLine(name, value string) (string, bool) {
	spellings := []string{value, "'" + value + "'", `"` + strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(value) + `"`, "`" + value + "`", value}
	// Other programs read the file too, and a shell would take these apart.
	if !isWord(value, "_-.:/+=@") {
		spellings = spellings[1:]
	}
	for _, spelling := range spellings {
		line := name + "=" + spelling + "\n"
		if got, err := parseEnv(line); err == nil && len(got) == 1 && got[name] == value {
			return line, true
		}
	}
	return "", false
}
