// Package traits tells the host how to treat the tools of each style in ../styles.
package traits

import (
	_ "embed"
	"encoding/json"
	"sync"
)

// Traits are looked up by the style's name, since that is all that a stored upload says of it. Most styles have none.
type Traits struct {
	// FillsDefaults gives missing input its JSON Schema's default, which most frameworks leave alone.
	FillsDefaults bool
	// StoredFunction is a bare function, whose description and schema stand in a JSON file beside it. It never asks for approval itself.
	StoredFunction bool
	// ClassDescriptor says that a JSON file beside the tool may name its class and its namespaces.
	ClassDescriptor bool
}

//go:embed traits.json
var traitsFile []byte

var byStyle = sync.OnceValue(func() (all map[string]Traits) {
	if err := json.Unmarshal(traitsFile, &all); err != nil {
		panic(err)
	}
	return all
})

// Of returns the traits of the named style.
func Of(style string) Traits { return byStyle()[style] }
