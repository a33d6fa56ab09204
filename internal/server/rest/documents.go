package rest

import (
	"context"

	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/tool"
)

// maxDocumentsBytes bounds one upload of documents.
const maxDocumentsBytes = 64 << 20

// DocumentUpload is documents to store together.
type DocumentUpload struct {
	Files      map[string]string `json:"files" doc:"Each document's text, by a name such as guides/refunds.md."`
	Namespaces []string          `json:"namespaces,omitempty" doc:"Without any, the whole tenant sees them."`
}

// DocumentList is documents, sorted by file.
type DocumentList struct {
	Documents []knowledge.Document `json:"documents" nullable:"false"`
}

// DocumentSearch is a question for the documents.
type DocumentSearch struct {
	Query string `json:"query"`
	Limit int    `json:"limit,omitempty" doc:"How many passages to return: 8 unless given, and at most 50."`
}

type documentRequest struct {
	File string `path:"file" doc:"The document's name, with each slash written %2F."`
}

func (a *api) documentRoutes() {
	upload := created(op("POST /v1/docs", "addDocuments", "Add documents"))
	upload.MaxBodyBytes = maxDocumentsBytes
	route(a, tool.RoleManager, upload, func(ctx context.Context, in *struct{ Body DocumentUpload }) (*response[DocumentList], error) {
		added, err := a.Knowledge.Add(ctx, in.Body.Files, in.Body.Namespaces)
		return respond(DocumentList{added}, err)
	})
	route(a, tool.RoleCaller, notForAgents(op("GET /v1/docs", "listDocuments", "List the documents")),
		func(ctx context.Context, _ *struct{}) (*response[DocumentList], error) {
			documents, err := a.Knowledge.List(ctx)
			return respond(DocumentList{documents}, err)
		})
	route(a, tool.RoleCaller, notForAgents(op("POST /v1/docs/search", "searchDocuments", "Search the documents")),
		func(ctx context.Context, in *struct{ Body DocumentSearch }) (*response[knowledge.Found], error) {
			return respond(a.Knowledge.Search(ctx, in.Body.Query, in.Body.Limit))
		})
	route(a, tool.RoleCaller, notForAgents(op("GET /v1/docs/{file}", "readDocument", "Read a document")),
		func(ctx context.Context, in *documentRequest) (*response[knowledge.Contents], error) {
			return respond(a.Knowledge.Read(ctx, in.File))
		})
	route(a, tool.RoleManager, op("DELETE /v1/docs/{file}", "deleteDocument", "Delete a document"),
		func(ctx context.Context, in *documentRequest) (*struct{}, error) {
			return nil, a.Knowledge.Delete(ctx, in.File)
		})
}
