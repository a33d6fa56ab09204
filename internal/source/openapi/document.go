package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/pb33f/go-yaml"
	"github.com/pb33f/libopenapi/datamodel"
	"github.com/pb33f/libopenapi/utils"

	"github.com/toolrack/toolrack/internal/truncate"
)

const (
	// maxDepth bounds the nesting in a file, and a chain of references.
	maxDepth = 200
	// maxExpanded bounds the bytes that a file stands for, since each YAML alias can double them.
	maxExpanded = 2 * maxSourceBytes
	// maxValues bounds the keys and values in all files of a description, since each takes some 200 bytes once it is parsed.
	maxValues, maxUploadedValues = 5_000_000, 1_000_000
)

// A document is a description with the files that it refers to.
//
// libopenapi reads each file, but references are followed here. Its own resolver opens files past the guard,
// and it would have a fault in one operation, or in a response, cost all the others.
type document struct {
	files *files
	root  value
	// is30 is set for OpenAPI 3.0, whose schemas are not quite JSON Schema.
	is30   bool
	parsed map[string]parsedFile
	// stopped says why no more work is to be done. It is asked at each reference, since those can multiply the work.
	stopped func() error
	// indexes have the members of the objects that references lead through.
	indexes map[*yaml.Node]map[string]*yaml.Node
}

type parsedFile struct {
	root value
	err  error
}

// A value is a part of a file. One that is missing has no node, and no members.
type value struct {
	node *yaml.Node
	file string
}

func openDocument(files *files, name string, content []byte) (*document, error) {
	root, info, err := files.parse(name, content, true)
	switch {
	case info != nil && info.SpecFormat == datamodel.OAS2:
		return nil, fmt.Errorf("%s is Swagger 2.0. Convert it to OpenAPI 3 first", name)
	case errors.Is(err, datamodel.ErrUnsupportedSpecType), err == nil && info.SpecType != utils.OpenApi3:
		return nil, fmt.Errorf("%s is not an OpenAPI description: it lacks a line such as openapi: 3.1.0", name)
	case err != nil:
		return nil, err
	}
	return &document{
		files: files, root: root, is30: info.SpecFormat == datamodel.OAS3,
		parsed: map[string]parsedFile{name: {root: root}}, indexes: map[*yaml.Node]map[string]*yaml.Node{},
	}, nil
}

// parse reads JSON or YAML. A file that is not whole may hold any part of a description.
func (f *files) parse(name string, content []byte, whole bool) (value, *datamodel.SpecInfo, error) {
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	estimate := estimateValues(content)
	if err := f.spend(name, estimate); err != nil {
		return value{}, nil, err
	}
	info, err := datamodel.ExtractSpecInfoWithConfig(content, &datamodel.DocumentConfiguration{BypassDocumentCheck: !whole, SkipJSONConversion: true})
	if err != nil {
		return value{}, info, fmt.Errorf("%s: %w", name, err)
	}
	if len(info.RootNode.Content) == 0 || info.RootNode.Content[0].Kind == yaml.ScalarNode {
		return value{}, info, fmt.Errorf("%s is not a JSON or YAML object", name)
	}
	expanded, err := expand(info.RootNode, 0, map[*yaml.Node]extent{})
	if err != nil {
		return value{}, info, fmt.Errorf("%s %w", name, err)
	}
	if err := f.spend(name, max(expanded.values-estimate, 0)); err != nil {
		return value{}, info, err
	}
	return value{info.RootNode.Content[0], name}, info, nil
}

// estimateValues counts the marks that can bring in a key or a value. The parser has no limit of its own, so this has
// to be known before it runs.
func estimateValues(content []byte) (count int) {
	weights := [256]int{',': 1, ':': 1, '[': 1, '{': 1}
	if !bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) || !json.Valid(content) {
		// Between brackets, the YAML parser also keeps every token, valid or not, until they close.
		weights = [256]int{',': 3, ':': 2, '[': 2, '{': 2, '?': 2, '-': 1, '"': 1, '\'': 1, '*': 1, '&': 1, '!': 1, '#': 1, '%': 1, '|': 1, '>': 1}
	}
	for i, c := range content {
		if c != '-' || i+1 == len(content) || !isAlphanumeric(rune(content[i+1])) {
			count += weights[c]
		}
	}
	return count
}

func (f *files) spend(name string, values int) error {
	if f.values += values; f.values > f.maxValues {
		return fmt.Errorf("%s is too large: a description may have about %d keys and values in all", name, f.maxValues)
	}
	return nil
}

type extent struct{ size, height, values int }

// expand puts what YAML's aliases and merge keys stand for in their place, and bounds the result.
func expand(node *yaml.Node, depth int, anchored map[*yaml.Node]extent) (extent, error) {
	e, known := anchored[node]
	if depth+e.height > maxDepth {
		return e, fmt.Errorf("is nested more than %d deep, or has an alias inside its own anchor", maxDepth)
	} else if known {
		return e, nil
	}
	if node.Tag == "!!timestamp" { // JSON has no dates, so 2024-01-02 stays as it is written
		node.Tag = "!!str"
	}
	e.size, e.values = len(node.Value)+8, 1
	for i, child := range node.Content {
		node.Content[i] = utils.NodeAlias(child)
		inner, err := expand(node.Content[i], depth+1, anchored)
		if err != nil {
			return e, err
		}
		if e = (extent{e.size + inner.size, max(e.height, inner.height+1), e.values + inner.values}); e.size > maxExpanded {
			return e, fmt.Errorf("stands for more than %dMB", maxExpanded>>20)
		}
	}
	if node.Content = utils.ResolveMergeNodes(node).Content; node.Anchor != "" {
		anchored[node] = e
	}
	return e, nil
}

func (v value) is(kind yaml.Kind) bool { return v.node != nil && v.node.Kind == kind }

func (v value) members() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		for i := 0; v.is(yaml.MappingNode) && i+1 < len(v.node.Content); i += 2 {
			if !yield(v.node.Content[i].Value, value{v.node.Content[i+1], v.file}) {
				return
			}
		}
	}
}

func (v value) items() (items []value) {
	if v.is(yaml.SequenceNode) {
		for _, item := range v.node.Content {
			items = append(items, value{item, v.file})
		}
	}
	return items
}

func (v value) get(name string) value {
	for key, member := range v.members() {
		if key == name {
			return member
		}
	}
	return value{}
}

// text is empty for all but a string, a number or a boolean.
func (v value) text() string {
	if !v.is(yaml.ScalarNode) || v.node.Tag == "!!null" {
		return ""
	}
	return v.node.Value
}

func (v value) isTrue() bool { return strings.EqualFold(v.text(), "true") }

// follow gives what a value stands for: itself, or the end of its chain of references.
func (d *document) follow(v value) (_ value, err error) {
	for range maxDepth {
		reference := v.get("$ref")
		if reference.node == nil {
			return v, nil
		}
		if v, err = d.resolve(reference); err != nil {
			return value{}, err
		}
	}
	return value{}, fmt.Errorf("the reference at %s:%d leads in a circle", v.file, v.node.Line)
}

// resolve gives what the value of a $ref points to.
func (d *document) resolve(reference value) (value, error) {
	if err := d.stopped(); err != nil {
		return value{}, err
	}
	target, err := d.find(reference.file, reference.text())
	if err != nil {
		return value{}, fmt.Errorf("the reference %q at %s:%d cannot be followed: %w",
			truncate.Middle(reference.text(), 200), reference.file, reference.node.Line, err)
	}
	return target, nil
}

var unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")

func (d *document) find(from, reference string) (value, error) {
	name, pointer, _ := strings.Cut(reference, "#")
	if name = unescape(name); strings.ContainsAny(name, `:\`) || path.IsAbs(name) {
		return value{}, errors.New("addresses and absolute paths are never read. Copy the file into the project, and give its relative path")
	} else if name != "" {
		from = path.Join(path.Dir(from), name)
	}
	file, known := d.parsed[from]
	if !known {
		var content []byte
		if content, file.err = d.files.read(from); file.err == nil {
			file.root, _, file.err = d.files.parse(from, content, false)
		}
		d.parsed[from] = file
	}
	if file.err != nil {
		return value{}, file.err
	}
	steps := strings.Split(unescape(pointer), "/")
	if steps[0] != "" {
		return value{}, errors.New("what follows its # must start with a slash")
	}
	v := file.root
	for _, step := range steps[1:] {
		if v.node = d.step(v, unescapeStep.Replace(step)); v.node == nil {
			return value{}, errors.New("nothing is there")
		}
	}
	return v, nil
}

// unescape leaves a text with a stray % as it is, as generators do with names.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (d *document) step(v value, name string) *yaml.Node {
	if d.indexes[v.node] == nil {
		index := map[string]*yaml.Node{}
		for key, member := range v.members() {
			index[key] = member.node
		}
		for i, item := range v.items() {
			index[strconv.Itoa(i)] = item.node
		}
		d.indexes[v.node] = index
	}
	return d.indexes[v.node][name]
}
