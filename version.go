package toolrack

import (
	"reflect"
	"runtime/debug"
)

// Version is the version of this module that the program was built with, or "devel" when the build does not say.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		path := reflect.TypeFor[Rack]().PkgPath()
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == path && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "devel"
}
