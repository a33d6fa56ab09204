package project

import (
	"io"

	"github.com/toolrack/toolrack/internal/build/bundle"
)

// Compiler returns the compiler of the project in dir.
func Compiler(dir string, progress io.Writer) (*bundle.Compiler, error) {
	return newCompiler(dir, progress)
}
