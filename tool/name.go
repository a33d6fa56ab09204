package tool

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const maxNameLength = 64

// ListedName returns the name under which a tool is listed. A name that every model provider
// accepts stays as it is. Another is mapped to one that they do, always the same way.
func ListedName(name string) string {
	listed := strings.Map(func(r rune) rune {
		if r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
	if listed == "" || listed[0] == '-' || '0' <= listed[0] && listed[0] <= '9' {
		listed = "_" + listed
	}
	if listed == name && len(listed) <= maxNameLength {
		return name
	}
	// The digest keeps apart names that differ only in what was replaced or cut.
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", sum[:3])
	return listed[:min(len(listed), maxNameLength-len(suffix))] + suffix
}
