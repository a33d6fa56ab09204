package bundle

import (
	"github.com/toolrack/toolrack/internal/build/deno"
	"github.com/toolrack/toolrack/internal/config"
)

// EmptyOnV8 is a bundle of no files, with which a worker can be tried.
func EmptyOnV8() *Bundle {
	return &Bundle{Engine: config.V8, Code: []byte(strictOpening + closing), maps: func() sourceMaps { return nil }}
}

// HasDeno says whether [Compiler.Deno] expects to need no download.
func (c *Compiler) HasDeno() bool { return deno.Present(c.packageOptions()) }
