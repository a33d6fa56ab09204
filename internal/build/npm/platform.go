package npm

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// A platform says which machines a package is for. An empty field means all.
type platform struct {
	OS   nameList `json:"os,omitempty"`
	CPU  nameList `json:"cpu,omitempty"`
	Libc nameList `json:"libc,omitempty"`
}

// A nameList is a list of names with spaces between them. A name that starts with ! is excluded.
type nameList string

// UnmarshalJSON takes a list or one name, as npm does, and anything else for no limit.
func (l *nameList) UnmarshalJSON(data []byte) error {
	names := []string{""}
	if json.Unmarshal(data, &names[0]) == nil || json.Unmarshal(data, &names) == nil {
		*l = nameList(strings.Join(names, " "))
	}
	return nil
}

func (l nameList) admits(name string) bool {
	names := strings.Fields(string(l))
	onlyExcludes := !slices.ContainsFunc(names, func(entry string) bool { return entry[0] != '!' })
	return !slices.Contains(names, "!"+name) && (onlyExcludes || l == "any" || slices.Contains(names, name))
}

var thisMachine = sync.OnceValue(func() platform {
	nodeName := strings.NewReplacer("windows", "win32", "amd64", "x64", "ppc64le", "ppc64", "386", "ia32").Replace
	here := platform{OS: nameList(nodeName(runtime.GOOS)), CPU: nameList(nodeName(runtime.GOARCH))}
	if runtime.GOOS == "linux" {
		here.Libc = "glibc"
		// A system with glibc may have musl installed beside it.
		musl, _ := filepath.Glob("/lib/ld-musl-*") // the pattern is valid
		if glibc, _ := filepath.Glob("/lib*/ld-linux*"); len(musl) > 0 && len(glibc) == 0 {
			here.Libc = "musl"
		}
	}
	return here
})

func (p platform) fits(machine platform) bool {
	return p.OS.admits(string(machine.OS)) && p.CPU.admits(string(machine.CPU)) && p.Libc.admits(string(machine.Libc))
}

// An absence says why an optional dependency is left out. To its importer it is as if undeclared.
type absence struct{ error }

func (absence) Is(target error) bool { return target == ErrUndeclared }

func forOtherMachines(rel release) error {
	return absence{errors.New(rel.id() + " is optional, and is made for another kind of machine")}
}
