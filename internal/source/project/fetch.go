package project

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
)

// Fetch gets the packages that a project's tools and tests import, by compiling them. It runs nothing.
// A file that does not compile is an error, since it may import more than was found.
func Fetch(ctx context.Context, compiler *bundle.Compiler) error {
	t := &Tests{Compiler: compiler}
	if err := t.look(); err != nil {
		return err
	}
	var errs []error
	note := func(b *bundle.Bundle, err error) {
		if errs = append(errs, err); err == nil {
			for _, problem := range b.Problems {
				errs = append(errs, problem)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.layout.files)) {
		note(t.build(ctx, name))
	}
	for _, file := range t.Files {
		// Both engines import the same packages, and a build for V8 is the quicker.
		note(compiler.BuildTest(ctx, file, config.V8))
	}
	return errors.Join(errs...)
}
