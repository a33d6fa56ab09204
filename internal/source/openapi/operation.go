package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// longestDescription bounds what a model reads about one operation.
const longestDescription = 2000

// An Operation is all that it takes to list one tool and to call it.
type Operation struct {
	Name, Title, Description string
	// InputSchema and FullSchema are those of a [tool.Tool].
	InputSchema, FullSchema json.RawMessage
	// Server is the address that the description gives. Path has its parameters as {name}.
	Method, Server, Path string
	Parameters           []parameter `json:",omitempty"`
	Body                 *body       `json:",omitempty"`
}

// A parameter says how an argument, or a field of a form, is written.
type parameter struct {
	// Key is its name in the input, and Name that in the request.
	Key, Name, In string `json:",omitzero"`
	// Style is empty for a value that is written as its MediaType says.
	Style, MediaType          string `json:",omitzero"`
	Explode, Reserved, IsFile bool   `json:",omitzero"`
}

// A body says how the argument of that name is written.
type body struct {
	MediaType string
	// IsFile is set where the argument is the body's content.
	IsFile bool
	// Fields are those of a form that are not written in the default way.
	Fields map[string]parameter
}

const (
	bodyKey       = "body"
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
	bytesType     = "application/octet-stream"
)

// reservedHeaders are not for a caller to set. OpenAPI says so of the first three, and the others frame or route a request.
var reservedHeaders = []string{
	"accept", "content-type", "authorization",
	"accept-encoding", "connection", "content-length", "cookie", "host", "proxy-authorization", "te", "trailer", "transfer-encoding", "upgrade",
}

// styles are those that each place allows, the default first.
var styles = map[string][]string{
	"path": {"simple", "label", "matrix"}, "header": {"simple"}, "cookie": {"form"},
	"query": {"form", "spaceDelimited", "pipeDelimited", "deepObject"},
}

// An input gathers the schema of an operation's input.
type input struct {
	writer
	keys       map[string]bool
	properties []string
	needed     []string
}

// add gives an argument a key that no other has.
func (in *input) add(name, place, schema string, required bool) (key string) {
	for key = name; in.keys[key]; {
		key = place + "_" + key
	}
	in.keys[key], in.properties = true, append(in.properties, quote(key)+":"+schema)
	if required {
		in.needed = append(in.needed, key)
	}
	return key
}

// describe fills in an operation that has its name, method and path. item is the part that it shares with its path's others.
func (r *reader) describe(op *Operation, item, source value) error {
	op.Title = strings.TrimSpace(source.get("summary").text())
	description := strings.TrimSpace(source.get("description").text())
	if !strings.HasPrefix(description, op.Title) {
		description = strings.TrimSpace(op.Title + "\n\n" + description)
	}
	if op.Description = cmp.Or(description, op.Method+" "+op.Path); source.get("deprecated").isTrue() {
		op.Description = "Deprecated. " + op.Description
	}
	op.Title, op.Description = truncate.Bytes(op.Title, 200, "…"), truncate.Bytes(op.Description, longestDescription, "…")
	op.Server = cmp.Or(serverOf(source), serverOf(item), serverOf(r.root))

	in := &input{writer: writer{schemas: r.schemas}, keys: map[string]bool{}, needed: []string{}}
	requestBody, err := r.follow(source.get("requestBody"))
	if err != nil {
		return err
	}
	mediaType, content := chooseContent(requestBody.get("content"))
	required := requestBody.get("required").isTrue()
	hasBody := mediaType != "" && (required || !op.readsOnly())
	in.keys[bodyKey] = hasBody
	if err := r.addParameters(op, in, slices.Concat(source.get("parameters").items(), item.get("parameters").items())); err != nil {
		return err
	}
	if hasBody {
		var schema string
		op.Body, schema = r.body(in, mediaType, content, requestBody.get("description").text())
		r.size += len(jsonvalue.Compact(op.Body))
		delete(in.keys, bodyKey)
		in.add(bodyKey, "", schema, required)
	}
	definitions, err := in.used()
	if err != nil {
		return err
	}
	full := json.RawMessage(object(`"type":"object"`, `"properties":`+object(in.properties...),
		`"required":`+jsonvalue.Compact(in.needed), `"additionalProperties":false`, `"$defs":`+definitions))
	r.size += len(full) + len(op.Server) + len(mediaType)
	listed, err := core.Listable(tool.Tool{Name: op.Name, InputSchema: compact(full)})
	op.InputSchema, op.FullSchema = listed.InputSchema, listed.FullSchema
	r.size += len(op.InputSchema)
	return err
}

func (op *Operation) readsOnly() bool {
	return op.Method == http.MethodGet || op.Method == http.MethodHead || op.Method == http.MethodOptions
}

// serverOf gives the first of a part's servers, with the defaults of its variables.
func serverOf(v value) string {
	servers := v.get("servers").items()
	if len(servers) == 0 {
		return ""
	}
	var defaults []string
	for name, variable := range servers[0].get("variables").members() {
		defaults = append(defaults, "{"+name+"}", truncate.Bytes(variable.get("default").text(), 256, ""))
	}
	return strings.NewReplacer(defaults...).Replace(truncate.Bytes(servers[0].get("url").text(), 2048, ""))
}

// addParameters takes the first of those that have the same name and place.
func (r *reader) addParameters(op *Operation, in *input, list []value) error {
	declared := map[string]value{}
	var all []parameter
	for _, source := range list {
		source, err := r.follow(source)
		if err != nil {
			return err
		}
		p := parameter{Name: source.get("name").text(), In: source.get("in").text()}
		if styles[p.In] == nil || p.Name == "" || p.In == "header" && !httpguts.ValidHeaderFieldName(p.Name) {
			return fmt.Errorf("the parameter at %s:%d needs a valid name, and one of path, query, header and cookie as its in", source.file, source.node.Line)
		}
		if _, overridden := declared[p.id()]; !overridden {
			if declared[p.id()] = source; p.In != "path" && !r.fixed[p.id()] {
				all = append(all, p)
			}
		}
	}
	// The path itself says which parameters it has, and they come first, so they keep their names.
	var inPath []parameter
	for _, match := range pathParameter().FindAllStringSubmatch(op.Path, -1) {
		if p := (parameter{Name: match[1], In: "path"}); !slices.Contains(inPath, p) {
			inPath = append(inPath, p)
		}
	}
	for _, p := range append(inPath, all...) {
		source := declared[p.id()]
		schema := source.get("schema")
		if mediaType, content := chooseContent(source.get("content")); mediaType != "" {
			p.MediaType, schema = mediaType, content.get("schema")
		} else {
			p.readStyle(source)
		}
		text := in.write(schema, true, source.get("description").text())
		if source.node == nil {
			text = `{"type":"string"}`
		}
		p.Key = in.add(p.Name, p.In, text, p.In == "path" || source.get("required").isTrue())
		op.Parameters = append(op.Parameters, p)
	}
	return nil
}

// id is the same for two parameters that are one in a request.
func (p parameter) id() string {
	if p.In == "header" {
		return "header " + strings.ToLower(p.Name)
	}
	return p.In + " " + p.Name
}

func (p *parameter) readStyle(source value) {
	if p.Style = source.get("style").text(); !slices.Contains(styles[p.In], p.Style) {
		p.Style = styles[p.In][0]
	}
	explode := source.get("explode")
	p.Explode = explode.isTrue() || explode.node == nil && p.Style == "form"
	p.Reserved = p.In == "query" && source.get("allowReserved").isTrue()
}

// essence is a media type without its parameters.
func essence(mediaType string) string {
	name, _, _ := mime.ParseMediaType(mediaType) // one that is not valid is empty
	return name
}

func isJSON(mediaType string) bool {
	name := essence(mediaType)
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json")
}

// chooseContent takes the media type that suits a model best.
func chooseContent(content value) (mediaType string, chosen value) {
	best := 0
	for name, candidate := range content.members() {
		suits := []bool{true, essence(name) == multipartType, essence(name) == formType, isJSON(name), essence(name) == "application/json"}
		for rank, ok := range suits {
			if ok && rank >= best {
				best, mediaType, chosen = rank+1, name, candidate
			}
		}
	}
	return mediaType, chosen
}

// body gives the way to write a body, and the schema of its argument.
func (r *reader) body(in *input, mediaType string, content value, description string) (*body, string) {
	b, schema := &body{MediaType: mediaType, Fields: map[string]parameter{}}, content.get("schema")
	kind := essence(mediaType)
	if strings.Contains(kind, "*") {
		if b.MediaType = "application/json"; r.holdsFiles(schema) || !isJSON(kind) && kind != "*/*" {
			b.MediaType = bytesType
		}
	}
	if kind != formType && kind != multipartType && !isJSON(b.MediaType) {
		b.IsFile = true
		return b, object(fileSchema, `"description":`+quote(strings.TrimSpace(description+"\nSent as "+mediaType+".")))
	}
	for name, encoding := range content.get("encoding").members() {
		p := parameter{In: "query"}
		// The first of a list, unless that is a pattern.
		if first, _, _ := strings.Cut(encoding.get("contentType").text(), ","); essence(first) != "" && !strings.Contains(first, "*") {
			p.MediaType = first
		}
		if cmp.Or(encoding.get("style").node, encoding.get("explode").node, encoding.get("allowReserved").node) != nil {
			p.readStyle(encoding)
		}
		b.Fields[name] = p
	}
	if in.hasFiles = kind == multipartType; in.hasFiles {
		for name, field := range r.fields(schema, combinations...) {
			if p := b.Fields[name]; r.holdsFiles(field) {
				p.IsFile = true
				b.Fields[name] = p
			}
		}
	}
	return b, in.write(schema, true, description)
}
