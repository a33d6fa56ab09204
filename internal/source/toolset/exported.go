package toolset

import "strings"

// Export returns the file that exports the tool of this name, and the keys that lead to it there, joined by dots.
func (t *Toolset) Export(name string) (file, path string) {
	for _, listed := range t.instance.manifest.Tools {
		for _, file := range t.Bundle.Files {
			if path, ok := strings.CutPrefix(listed.Key, file+"#"); ok && listed.Name == name {
				return file, path
			}
		}
	}
	return "", ""
}
