package bundle

import "github.com/toolrack/toolrack/internal/build/deno"

// HasDeno says whether [Compiler.Deno] expects to need no download.
func (c *Compiler) HasDeno() bool { return deno.Present(c.packageOptions()) }
