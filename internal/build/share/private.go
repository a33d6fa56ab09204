package share

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/jsonvalue"
)

// shortestValue is the length below which a variable's value could be in a file by chance.
const shortestValue = 8

var (
	secretName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)key|token|secret|passw|credential`) })
	localPath  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[\s="'])(/|~|\.\.(/|$)|[A-Za-z]:[/\\])`) })
)

func namesThisComputer(grant config.Grant) bool {
	return slices.Contains([]string{"read", "write", "run"}, grant.Kind) && localPath().MatchString(grant.Value)
}

// hasLiteral says whether a value of a context has a string that names no variable.
func hasLiteral(value any) bool {
	switch value := value.(type) {
	case string:
		return !strings.Contains(value, "${")
	case []any:
		return slices.ContainsFunc(value, hasLiteral)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), hasLiteral)
	}
	return false
}

// checkLeaks refuses files that hold a secret's value or a folder of this computer. The value of any other
// variable may stand in the author's code, as a default does, but may not come in through a schema or description.
func (p *packing) checkLeaks(files map[string][]byte) error {
	secrets := map[string]bool{}
	var granted []string
	for _, t := range p.settings.AllToolsets() {
		granted = append(granted, t.Allow.Env...)
		for _, name := range slices.AppendSeq(t.DatabaseVariables(), maps.Keys(t.Secrets)) {
			secrets[name] = true
		}
	}
	forbidden := map[string]string{}
	for _, name := range p.env.Names() {
		value, _ := p.env.Lookup(name)
		known := p.env.InFile(name) || slices.Contains(granted, name)
		if len(value) >= shortestValue && (secrets[name] || known && (secretName().MatchString(name) || !p.inSource(value) && strings.Contains(jsonvalue.Compact(p.tools), value))) {
			forbidden[value] = "the value of " + name
		}
	}
	home, _ := os.UserHomeDir() // empty where there is none
	for _, folder := range []string{home, p.compiler.Dir} {
		// A folder at the top, such as /app, is as likely to be part of a URL.
		if folder = filepath.ToSlash(folder); strings.Count(folder, "/") > 1 {
			forbidden[folder] = "the path " + folder
		}
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		for _, text := range slices.Sorted(maps.Keys(forbidden)) {
			if bytes.Contains(files[file], []byte(text)) || bytes.Contains(files[file], []byte(strings.Trim(jsonvalue.Compact(text), `"`))) {
				return fmt.Errorf("nothing was packed, since the package's %s would hold %s. Have the tool read it when it is called", file, forbidden[text])
			}
		}
	}
	return nil
}

func (p *packing) inSource(text string) bool {
	for file := range p.loaded.Bundle.Inputs.Sources {
		if slices.Contains(npm.LockNames, filepath.Base(file)) {
			continue // it is not packed, and may name a private registry
		}
		if source, _ := os.ReadFile(file); bytes.Contains(source, []byte(text)) { // what is missing holds nothing
			return true
		}
	}
	return false
}
