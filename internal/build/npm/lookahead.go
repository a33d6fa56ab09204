package npm

import (
	"bytes"
	"context"
	"os"
)

// lookAhead starts to fetch the other dependencies that a package's file imports.
// The bundler asks for a file's imports one after another, and each would cost
// two round trips. Only what it does ask for enters the lock, or can fail a build.
func (r *Resolver) lookAhead(owner *entry, importer string) {
	if r.registry.opened.Load() == nil {
		return // so far the store has had everything
	}
	if _, done := r.lookedAhead.LoadOrStore(importer, true); done {
		return
	}
	r.work.start(func(context.Context) {
		source, _ := os.ReadFile(importer) // the bundler reports a file that cannot be read
		for name := range owner.manifest.Dependencies {
			if validName(name) && importsPackage(source, name) {
				r.work.start(func(ctx context.Context) { _, _, _ = r.resolve(ctx, importer, name) })
			}
		}
	})
}

// importsPackage reports whether source has `from "name"` or `require("name")`, with or without a subpath.
func importsPackage(source []byte, name string) bool {
	for {
		before, after, found := bytes.Cut(source, []byte(name))
		if !found {
			return false
		}
		lead := bytes.TrimRight(before, `"'`)
		if len(lead) < len(before) && bytes.IndexAny(after[:min(1, len(after))], `"'/`) == 0 {
			if lead = bytes.TrimSpace(lead); bytes.HasSuffix(lead, []byte("from")) || bytes.HasSuffix(lead, []byte("require(")) {
				return true
			}
		}
		source = after
	}
}
