package guard

import (
	"path/filepath"
	"strings"
)

// Unreadable says whether a path is, or lies in, one of the files that hold credentials.
// Letter case is ignored, as some file systems ignore it.
func Unreadable(path string) bool {
	for name := range strings.SplitSeq(strings.ToLower(filepath.ToSlash(path)), "/") {
		if strings.HasPrefix(name, ".env") || name == ".npmrc" || name == ".toolrack" {
			return true
		}
	}
	return false
}
