package config

import (
	"regexp"
	"slices"
	"sync"
)

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[\w.-]+\}`) })

// Expand gives a copy of context in whose strings, at any depth, each ${NAME} is replaced by the
// variable's value, or by nothing when it is unset. A value is not expanded in its turn.
func Expand(context map[string]any, lookup func(name string) (string, bool)) map[string]any {
	return mapLeaves(context, func(leaf any) any {
		text, ok := leaf.(string)
		if !ok {
			return leaf
		}
		return reference().ReplaceAllStringFunc(text, func(match string) string {
			if value, ok := lookup(match[len("${") : len(match)-len("}")]); ok {
				return value
			}
			return ""
		})
	}).(map[string]any)
}

// mapLeaves copies a tree of tables and lists, passing every other value through change.
func mapLeaves(value any, change func(leaf any) any) any {
	switch value := value.(type) {
	case map[string]any:
		table := make(map[string]any, len(value))
		for key, member := range value {
			table[key] = mapLeaves(member, change)
		}
		return table
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = mapLeaves(item, change)
		}
		return list
	default:
		return change(value)
	}
}

// Ungranted returns the names that a context refers to and no toolset may read, which are thus always empty.
func (c *Config) Ungranted() []string {
	names := c.References()
	for _, toolset := range c.Toolsets {
		names = append(names, (&Config{Project: toolset}).References()...)
	}
	for _, toolset := range c.AllToolsets() {
		names = slices.DeleteFunc(names, func(name string) bool {
			_, isSecret := toolset.Secrets[name]
			return isSecret || slices.ContainsFunc(toolset.Allow.Env, func(grant string) bool { return coversVariable(grant, name) })
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}
