package guard

import "slices"

// CheckItems returns a [Denial] unless the toolset may write to the collection.
func (g *Guard) CheckItems(collection string) error {
	if slices.Contains(g.options.Toolset.Allow.Items, collection) {
		return nil
	}
	return g.deny("write to the collection "+collection, "items", collection)
}
