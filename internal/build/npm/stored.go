package npm

import "path/filepath"

// Stored returns the folder that [Fetch] would, without looking whether the release is there or whole.
func Stored(o Options, name, version, integrity string) string {
	return packageDir(filepath.Join(o.Cache, release{Name: name, Version: version, Integrity: integrity}.key()), name)
}
