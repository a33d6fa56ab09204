package toolset

import (
	"slices"
	"sync"

	"github.com/toolrack/toolrack/internal/schema"
)

// A reviver gives the schema of a tool that takes values which JSON lacks, such as dates. It is nil for other tools.
type reviver func() (*schema.Schema, error)

func newReviver(l listing) reviver {
	if !l.ChecksInput || !schema.Revives(l.FullSchema) {
		return nil
	}
	return sync.OnceValues(func() (*schema.Schema, error) { return schema.Compile(l.FullSchema) })
}

// input gives what the worker is sent: the input itself, or a pair of it and what to revive in it.
func (r reviver) input(input []byte, head *callHead) ([]byte, error) {
	if r == nil {
		return input, nil
	}
	compiled, err := r()
	if err != nil {
		return nil, err
	}
	revivals, err := compiled.Revivals(input)
	if revivals == nil {
		return input, err
	}
	head.Revive = true
	return slices.Concat([]byte("["), input, []byte(","), revivals, []byte("]")), nil
}
