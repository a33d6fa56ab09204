package rest

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/toolrack/toolrack/internal/data/items"
	"github.com/toolrack/toolrack/tool"
)

// maxImportBytes bounds one file of items.
const maxImportBytes = 2 << 30

// CollectionList is collections, sorted by name.
type CollectionList struct {
	Collections []items.Collection `json:"collections" nullable:"false"`
}

// ImportList is the imports that are under way.
type ImportList struct {
	Imports []items.Import `json:"imports" nullable:"false"`
}

// ItemChanges are made together, or not at all.
type ItemChanges struct {
	Changes []items.Change `json:"changes" nullable:"false"`
}

// CollectionAddress is where a request names its collection. Huma reads only the embedded types that are exported.
type CollectionAddress struct {
	Name       string   `path:"name"`
	Namespaces []string `query:"namespace" doc:"Chooses among collections of one name, and says where a new one goes."`
}

func (c CollectionAddress) target() items.Target {
	return items.Target{Name: c.Name, Namespaces: c.Namespaces}
}

type collectionRequest[T any] struct {
	CollectionAddress
	Body T
}

type indexRequest struct {
	CollectionAddress
	Field string `path:"field"`
}

type importRequest struct {
	CollectionAddress
	Format    items.Format `query:"format" required:"true" enum:"json,jsonl,csv"`
	Replace   bool         `query:"replace" doc:"Put the file's items in place of the collection's."`
	Header    int          `query:"header" minimum:"0" doc:"The line of a CSV file's column names."`
	Delimiter string       `query:"delimiter"`
	Decimal   string       `query:"decimal" doc:"A CSV file's decimal separator."`
	Text      []string     `query:"text,explode" doc:"CSV columns to keep as text."`

	file io.Reader
}

// Resolve takes the body as a stream, where huma would read all of it.
func (r *importRequest) Resolve(ctx huma.Context) []error {
	r.file = ctx.BodyReader()
	return nil
}

type exportRequest struct {
	CollectionAddress
	Format items.Format `query:"format" default:"jsonl" enum:"json,jsonl,csv"`
	Filter string       `query:"filter" doc:"Which items, as JSON."`
}

func (a *api) itemRoutes() {
	const collection = "/v1/collections/{name}"
	route(a, tool.RoleCaller, notForAgents(op("GET /v1/collections", "listCollections", "List the collections")),
		func(ctx context.Context, _ *struct{}) (*response[CollectionList], error) {
			all, err := a.Items.List(ctx)
			return respond(CollectionList{all}, err)
		})
	route(a, tool.RoleManager, op("DELETE "+collection, "deleteCollection", "Delete a collection"),
		func(ctx context.Context, in *CollectionAddress) (*struct{}, error) {
			return nil, a.Items.Drop(ctx, in.target())
		})
	route(a, tool.RoleCaller, notForAgents(op("POST "+collection+"/query", "queryItems", "Query items")),
		func(ctx context.Context, in *collectionRequest[items.Query]) (*response[items.Page], error) {
			return respond(a.Items.Find(ctx, in.target(), in.Body))
		})
	route(a, tool.RoleManager, op("POST "+collection+"/changes", "changeItems", "Add, update and delete items"),
		func(ctx context.Context, in *collectionRequest[ItemChanges]) (*response[items.Outcome], error) {
			return respond(a.Items.Write(ctx, in.target(), in.Body.Changes...))
		})
	route(a, tool.RoleManager, op("PUT "+collection+"/indexes/{field}", "createIndex", "Index a field"),
		func(ctx context.Context, in *indexRequest) (*struct{}, error) {
			return nil, a.Items.Index(ctx, in.target(), in.Field)
		})
	route(a, tool.RoleManager, op("DELETE "+collection+"/indexes/{field}", "deleteIndex", "Delete an index"),
		func(ctx context.Context, in *indexRequest) (*struct{}, error) {
			return nil, a.Items.DropIndex(ctx, in.target(), in.Field)
		})
	route(a, tool.RoleManager, op("GET /v1/imports", "listImports", "List the imports that are under way"),
		func(ctx context.Context, _ *struct{}) (*response[ImportList], error) {
			all, err := a.Items.Imports(ctx)
			return respond(ImportList{all}, err)
		})

	files := map[string]*huma.MediaType{}
	for _, mediaType := range itemMediaTypes() {
		files[mediaType] = &huma.MediaType{}
	}
	importing := op("POST "+collection+"/import", "importItems", "Import items from a file")
	importing.MaxBodyBytes = maxImportBytes
	route(a, tool.RoleManager, importing, func(ctx context.Context, in *importRequest) (*response[items.Report], error) {
		csv := items.CSVOptions{Header: in.Header, Delimiter: in.Delimiter, Decimal: in.Decimal, Text: in.Text}
		return respond(a.Items.Import(ctx, in.target(), in.file, items.ImportOptions{Format: in.Format, Replace: in.Replace, CSVOptions: csv}))
	})
	a.huma.OpenAPI().Paths[collection+"/import"].Post.RequestBody = &huma.RequestBody{Required: true, Content: files}
	route(a, tool.RoleCaller, notForAgents(op("GET "+collection+"/export", "exportItems", "Export items as a file")), a.exportItems)
	a.huma.OpenAPI().Paths[collection+"/export"].Get.Responses["200"].Content = files
}

func itemMediaTypes() map[items.Format]string {
	return map[items.Format]string{items.JSON: "application/json", items.JSONLines: "application/jsonl", items.CSV: "text/csv"}
}

// A watchedWriter knows whether an answer has begun.
type watchedWriter struct {
	io.Writer
	begun bool
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(data)
}

func (a *api) exportItems(ctx context.Context, in *exportRequest) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(answer huma.Context) {
		_, w := humago.Unwrap(answer)
		w.Header().Set("Content-Type", itemMediaTypes()[in.Format])
		out := &watchedWriter{Writer: w}
		switch err := a.Items.Export(ctx, in.target(), json.RawMessage(in.Filter), in.Format, out); {
		case err == nil:
		case !out.begun:
			ProblemOf(tool.AsError(err)).Write(w)
		default:
			slog.WarnContext(ctx, "an export broke off", "error", err)
			panic(http.ErrAbortHandler) // The client must not take a part for the whole.
		}
	}}, nil
}
