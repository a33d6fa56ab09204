package npm

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// Locked has a short digest of each entry that a lock had at one time. A build that was made from those entries stays
// good when other builds add theirs.
type Locked []byte

const entrySize = 8

// Locked describes the lock as [Resolver.Close] left it. It is empty if the resolver's choices could not be written.
func (r *Resolver) Locked() (locked Locked) {
	if r.written != nil {
		for entry := range r.written.entries() {
			locked = append(locked, entry[:]...)
		}
	}
	return locked
}

// StillIn says whether a project's lock has every one of the entries, unchanged.
func (locked Locked) StillIn(dir string) bool {
	l, err := readLock(dir)
	if err != nil || len(locked) == 0 || len(locked)%entrySize != 0 {
		return false
	}
	entries := l.entries()
	for entry := range slices.Chunk(locked, entrySize) {
		if !entries[[entrySize]byte(entry)] {
			return false
		}
	}
	return true
}

func (l *lockFile) entries() map[[entrySize]byte]bool {
	entries := map[[entrySize]byte]bool{}
	add := func(parts ...string) {
		digest := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
		entries[[entrySize]byte(digest[:])] = true
	}
	for folder, requests := range l.Project {
		for name, req := range requests {
			add(folder, name, req.Range, req.Package)
		}
	}
	for id, p := range l.Packages {
		add(id, p.Integrity)
		for name, imported := range p.Imports {
			add(id, name, imported)
		}
	}
	return entries
}
