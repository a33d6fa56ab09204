package schema

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/toolrack/toolrack/internal/truncate"
)

// maxWeight bounds the work for one value. References can double it with each line of a schema.
const maxWeight = 20_000

// link resolves the references, which may bring further nodes with references of their own.
func (c *compiler) link() {
	for i := 0; i < len(c.references); i++ {
		ref := c.references[i]
		if target := c.resolve(ref); ref.from.ref == nil {
			ref.from.ref = target
		} else if target != nil {
			ref.from.allOf = append(ref.from.allOf, target)
		}
	}
}

func (c *compiler) resolve(ref reference) *node {
	text := c.string(ref.at)
	address, err := ref.base.Parse(text)
	if err != nil {
		// Generators leave a property's name as it is, with any % in it.
		address, _ = ref.base.Parse("#")
		address.Fragment = strings.TrimPrefix(text, "#")
	}
	if v, ok := c.named[address.String()]; ok && address.Fragment != "" {
		return c.node(v, address)
	}
	pointer := address.Fragment
	address.Fragment, address.RawFragment = "", ""
	v, ok := c.named[address.String()]
	if !ok {
		c.fail(ref.at, "%q is a file or URL, and those are never read. Copy that schema into $defs", truncate.Middle(text, 120))
		return nil
	}
	for _, step := range strings.Split(pointer, "/")[1:] {
		if v = c.step(v, strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")); v == 0 {
			break
		}
	}
	if pointer != "" && (v == 0 || pointer[0] != '/') {
		c.fail(ref.at, "%q leads to nothing in this schema", truncate.Middle(text, 120))
		return nil
	}
	return c.node(v, address)
}

func (c *compiler) step(v int32, name string) int32 {
	if c.kind(v) == kindObject {
		return c.Member(v, name)
	}
	for i, child := range c.Children(v) {
		if strconv.Itoa(i) == name {
			return child
		}
	}
	return 0
}

// weigh sets a node's kinds and weight, and refuses a schema whose checking would not end.
func (c *compiler) weigh(n *node) {
	if n.weight < 0 {
		c.fail(n.at, "this schema refers to itself with no object or array in between, so no value could be checked")
	}
	if n.weight != 0 {
		return
	}
	n.weight = -1
	weight := 1
	kindsOf := func(nodes ...*node) (all kinds) {
		for _, part := range nodes {
			if part == nil {
				all = kindAny
				continue
			}
			c.weigh(part)
			all, weight = all|part.kinds, min(weight+part.weight, maxWeight+1)
		}
		return all
	}
	n.kinds = n.types & kindsOf(n.ref)
	for _, part := range n.allOf {
		n.kinds &= kindsOf(part)
	}
	for _, union := range [][]*node{n.anyOf, n.oneOf} {
		if union != nil {
			n.kinds &= kindsOf(union...)
		}
	}
	kindsOf(n.not, n.condition, n.then, n.orElse)
	for _, d := range n.dependencies {
		kindsOf(d.schema)
	}
	if n.allowed != nil {
		var chosen kinds
		for _, choice := range n.choices {
			chosen |= kindOf([]byte(choice))
		}
		n.kinds &= chosen
	}
	if n.not != nil && (string(c.Raw(n.not.at)) == "true" || c.kind(n.not.at) == kindObject && c.length(n.not.at) == 0) {
		n.kinds = 0
	}
	if n.weight = max(weight, 1); weight > maxWeight {
		c.fail(n.at, "more than %d schemas apply to one value here", maxWeight)
	}
}

const longestName = 64

func isNameCharacter(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '.' || r == '-'
}

// alias gives the fields whose names a provider refuses another name, the same throughout the schema. It says whether there are any.
func (c *compiler) alias() bool {
	var odd []*node
	isOdd := func(f *field) bool {
		return f.name == "" || len(f.name) > longestName || strings.ContainsFunc(f.name, func(r rune) bool { return !isNameCharacter(r) })
	}
	for _, n := range c.nodes {
		if slices.ContainsFunc(n.fields, isOdd) {
			odd = append(odd, n)
		}
	}
	if odd == nil {
		return false
	}
	owners := map[string]string{}
	for _, n := range c.nodes {
		for _, f := range n.fields {
			owners[f.name] = f.name
		}
	}
	for _, n := range odd {
		n.byAlias = map[string]*field{}
		for _, f := range n.fields {
			if !isOdd(f) {
				continue
			}
			stem := strings.Join(strings.FieldsFunc(f.name, func(r rune) bool { return !isNameCharacter(r) }), "_")
			f.alias = stem
			for sum := crc32.ChecksumIEEE([]byte(f.name)); ; sum++ {
				if owner, taken := owners[f.alias]; f.alias != "" && len(f.alias) <= longestName && (!taken || owner == f.name) {
					break
				}
				f.alias = fmt.Sprintf("%.55s_%08x", stem, sum)
			}
			owners[f.alias], n.byAlias[f.alias] = f.name, f
		}
	}
	return true
}
