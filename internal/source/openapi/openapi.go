// Package openapi makes a tool of each operation in an OpenAPI 3 description.
//
// [Read] boils a description down to an [API], which is cached, and [API.Tools] makes the tools of that. They send
// their requests by the host's code for a tool's fetch, so grants, secrets, the audit log and recordings all apply.
package openapi

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/truncate"
)

// These bound the operations that are chosen from one description.
const (
	maxOperations          = 20_000
	maxSchemaBytes         = 64 << 20
	longestRead            = time.Minute
	longestID, longestPath = 256, 4096
)

// Options say which description to read.
type Options struct {
	// Dir is the folder of the project or upload. Nothing is read outside it, nor any file that a tool may not read.
	Dir       string
	Protected guard.Sources
	Server    config.Server
	// IsUpload says that a tenant wrote the description, which may then take less memory.
	IsUpload bool
	// Cache may be nil.
	Cache *cache.Cache
}

// An API is the chosen operations of a description. It needs no file to be called, and can be kept as JSON.
type API struct {
	Operations []*Operation
	// LeftOut says which operations cannot be served, and why.
	LeftOut []string
	// Files are those that it was made from, relative to the project, each with its digest.
	Files map[string]string
}

// Read reads the description of a server. With an error, the API has only its Files.
func Read(ctx context.Context, options Options) (*API, error) {
	server, files := options.Server, newFiles(options)
	api := &API{Files: files.stamps}
	content, err := files.read(server.OpenAPI)
	if err != nil {
		return api, err
	}
	fixed := fixedParameters(server)
	key := "openapi " + cache.Digest(files.stamps[server.OpenAPI], jsonvalue.Compact([]any{server.OpenAPI, server.Tools, fixed}))
	if options.Cache != nil {
		stored, found := options.Cache.Get(key)
		if cached := new(API); found && jsonv2.Unmarshal(stored, cached) == nil && files.match(cached.Files) {
			return cached, nil
		}
		maps.DeleteFunc(files.stamps, func(name, _ string) bool { return name != server.OpenAPI })
	}
	d, err := openDocument(files, server.OpenAPI, content)
	if err != nil {
		return api, err
	}
	r := &reader{
		schemas: &schemas{document: d, definitions: map[definitionKey]*definition{}, valid: map[string]bool{}},
		fixed:   fixed, names: map[string]int{}, failures: map[string][]string{},
	}
	operations, err := r.operations(ctx, server)
	if err != nil {
		return api, err
	}
	api.Operations, api.LeftOut = operations, r.leftOut()
	if stored, err := jsonv2.Marshal(api); err == nil && options.Cache != nil {
		_ = options.Cache.Put(key, stored)
	}
	return api, nil
}

// Version changes whenever one of the files does.
func (api *API) Version() string { return cache.Digest(jsonvalue.Compact(api.Files)) }

// fixedParameters are those that the server's settings give or that are reserved, by id. A caller cannot set them.
func fixedParameters(server config.Server) map[string]bool {
	fixed := map[string]bool{}
	for _, name := range slices.AppendSeq(slices.Clone(reservedHeaders), maps.Keys(server.Headers)) {
		fixed[parameter{In: "header", Name: name}.id()] = true
	}
	_, query, _ := strings.Cut(server.URL, "?")
	values, _ := url.ParseQuery(query) // it gives the pairs that are valid
	for name := range values {
		fixed[parameter{In: "query", Name: name}.id()] = true
	}
	return fixed
}

// A reader finds the operations in a document.
type reader struct {
	*schemas
	fixed map[string]bool
	// names counts the operations that have asked for each name.
	names map[string]int
	// failures has the operations that are left out, by cause.
	failures map[string][]string
}

var methods = []string{"get", "put", "post", "delete", "options", "head", "patch"}

func (r *reader) operations(ctx context.Context, server config.Server) (operations []*Operation, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, longestRead, fmt.Errorf("%s takes more than %v to read", server.OpenAPI, longestRead))
	defer cancel()
	chosen := 0
	r.stopped = func() error {
		if chosen > maxOperations || r.size > maxSchemaBytes {
			return fmt.Errorf("%s has more than %d operations, or %dMB of their schemas. Choose among them with tools", server.OpenAPI, maxOperations, maxSchemaBytes>>20)
		}
		return context.Cause(ctx)
	}
	for path, item := range r.root.get("paths").members() {
		switch err := r.stopped(); {
		case err != nil:
			return nil, err
		case strings.HasPrefix(path, "x-"):
			continue
		case !strings.HasPrefix(path, "/") || len(path) > longestPath:
			r.note(truncate.Middle(path, 100), fmt.Errorf("a path must start with a slash, and have at most %d bytes", longestPath))
			continue
		}
		item, err := r.follow(item)
		r.note(path, err)
		for _, method := range methods {
			// The specification has no reference here, but descriptions with a file for each operation do.
			source, err := r.follow(item.get(method))
			if r.note(strings.ToUpper(method)+" "+path, err); source.node == nil {
				continue
			}
			// Some descriptions tell operations on one path apart by a fragment, which is never sent.
			op := &Operation{Name: r.name(source.get("operationId").text(), method, path), Method: strings.ToUpper(method)}
			if op.Path, _, _ = strings.Cut(path, "#"); !server.Chooses(op.Name) {
				continue
			}
			if err = r.describe(op, item, source); err == nil {
				operations = append(operations, op)
			}
			r.note(op.Name, err)
			chosen++
		}
	}
	return operations, r.stopped()
}

// name is the operationId, or else such as get_people_id. A name that is taken gets a number.
func (r *reader) name(id, method, path string) string {
	if id == "" {
		id = strings.Join(strings.FieldsFunc(method+path, func(c rune) bool { return !isAlphanumeric(c) }), "_")
	}
	id = truncate.Bytes(id, longestID, "")
	name := id
	for r.names[name]++; r.names[name] > 1; r.names[name]++ {
		if name != id {
			r.names[id]++
		}
		name = id + "_" + strconv.Itoa(r.names[id])
	}
	return name
}

func (r *reader) note(operation string, err error) {
	if err != nil {
		r.failures[err.Error()] = append(r.failures[err.Error()], operation)
	}
}

func (r *reader) leftOut() (texts []string) {
	for cause, names := range r.failures {
		subject := names[0]
		if len(names) > 1 {
			subject += fmt.Sprintf(" and %d more", len(names)-1)
		}
		texts = append(texts, subject+": "+cause)
	}
	slices.Sort(texts)
	return texts
}
