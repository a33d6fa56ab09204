package knowledge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

const (
	// These keep an answer within what a model is handed by default.
	pageBytes     = 24 << 10
	pageDocuments = 100
)

type searchInput struct {
	Query string `json:"query" jsonschema:"A question, or some words."`
	Limit int    `json:"limit,omitempty" jsonschema:"How many passages to return, up to 50. The default is 8."`
}

type readInput struct {
	File    string `json:"file,omitempty" jsonschema:"The document's file, as a search or a listing gives it."`
	ID      string `json:"id,omitempty" jsonschema:"In place of file: the id of a domain, service, message or team, such as OrderPlaced."`
	Version string `json:"version,omitempty" jsonschema:"With id: a version or a range. The default is the latest."`
	Heading string `json:"heading,omitempty" jsonschema:"Return only the section under this heading."`
	Offset  int    `json:"offset,omitempty" jsonschema:"To go on with a long document: the nextOffset of the last answer."`
}

type reading struct {
	File     string    `json:"file"`
	Title    string    `json:"title"`
	Resource *Resource `json:"resource,omitempty"`
	Relations
	Text       string `json:"text"`
	NextOffset int    `json:"nextOffset,omitempty"`
}

type listInput struct {
	Kind   string `json:"kind,omitempty" jsonschema:"Only this kind: domain, service, message (any of event, command, query), channel, flow, entity, container, team or user."`
	Owner  string `json:"owner,omitempty" jsonschema:"Only what the team or user with this id owns."`
	Folder string `json:"folder,omitempty" jsonschema:"Only the files in this folder."`
	Offset int    `json:"offset,omitempty" jsonschema:"To go on with a long list: the nextOffset of the last answer."`
}

type listed struct {
	File     string   `json:"file"`
	Title    string   `json:"title"`
	Kind     string   `json:"kind,omitempty"`
	ID       string   `json:"id,omitempty"`
	Versions []string `json:"versions,omitempty"`
	Owners   []string `json:"owners,omitempty"`
	Summary  string   `json:"summary,omitempty"`
}

type listing struct {
	Documents  []listed `json:"documents"`
	Total      int      `json:"total"`
	NextOffset int      `json:"nextOffset,omitempty"`
}

// ToolNames returns the names of the built-in tools.
func ToolNames() []string { return []string{"search_docs", "read_doc", "list_docs"} }

// Tools returns the built-in tools: search_docs, read_doc and list_docs.
func (l *Library) Tools() []tool.Tool {
	tools := []tool.Tool{
		tool.New("search_docs", "Searches the team's documents, and returns the best passages, each with its file and heading.",
			func(ctx context.Context, in searchInput) (Found, error) { return l.Search(ctx, in.Query, in.Limit) }),
		tool.New("read_doc", "Reads one of the team's documents, by file or by id. For a domain, service or message of an "+
			"architecture catalog it also gives its versions and owners, and who sends and who receives what.", l.read),
		tool.New("list_docs", "Lists the team's documents. For an architecture catalog it lists the domains, services "+
			"and messages, with their versions and owners.", l.list),
	}
	for i, title := range []string{"Search documents", "Read a document", "List documents"} {
		tools[i].Title, tools[i].Origin.Style = title, tool.BuiltIn
		tools[i].Annotations = tool.Annotations{ReadOnly: true, OpenWorld: new(false)}
	}
	return tools
}

func (l *Library) read(ctx context.Context, in readInput) (out reading, err error) {
	if (in.File == "") == (in.ID == "") || in.File != "" && in.Version != "" {
		return out, tool.Errorf(tool.InvalidInput, "give either a file, or an id and perhaps a version")
	}
	var c catalog
	if in.ID != "" {
		if c, err = l.catalog(ctx); err != nil {
			return out, err
		}
		if in.File, err = c.find(Reference{in.ID, in.Version}); err != nil {
			return out, err
		}
	}
	page, err := l.Read(ctx, in.File)
	if err != nil {
		return out, asMistake(err)
	}
	out = reading{File: page.File, Title: page.Title, Resource: page.Resource, Text: page.Text}
	if in.Heading != "" {
		text, headings, found := page.Section(in.Heading)
		if out.Text = text; !found {
			return out, tool.Errorf(tool.InvalidInput, "%s has no heading %.200q. It has: %.2000s", page.File, in.Heading, strings.Join(headings, "; "))
		}
	}
	if in.Offset < 0 || in.Offset > 0 && (in.Offset >= len(out.Text) || !utf8.RuneStart(out.Text[in.Offset])) {
		return out, tool.Errorf(tool.InvalidInput, "offset: %d is not a nextOffset of this text", in.Offset)
	}
	rest := out.Text[in.Offset:]
	if out.Text = truncate.Bytes(rest, pageBytes, ""); len(out.Text) < len(rest) {
		out.NextOffset = in.Offset + len(out.Text)
	}
	if page.Resource != nil {
		if c == nil {
			c, err = l.catalog(ctx)
		}
		out.Relations = c.relate(page.Resource)
	}
	return out, err
}

// asMistake keeps a missing document from looking like a missing tool.
func asMistake(err error) error {
	if failure := tool.AsError(err); failure.Code == tool.NotFound {
		return tool.Errorf(tool.InvalidInput, "%s", failure.Message)
	}
	return err
}

func (l *Library) catalog(ctx context.Context) (catalog, error) {
	documents, err := l.List(ctx)
	return newCatalog(documents), err
}

// find gives the file of the latest version that a reference accepts.
func (c catalog) find(wanted Reference) (string, error) {
	var known []string
	for _, d := range c[wanted.ID] {
		known = append(known, fmt.Sprintf("%s %s in %s", d.Resource.Kind, d.Resource.Version, d.File))
	}
	switch {
	case len(known) == 0:
		return "", tool.Errorf(tool.InvalidInput, "nothing has the id %.200q. A listing gives the ids", wanted.ID)
	case len(c.versions(c[wanted.ID][0].Resource.Kind, wanted.ID)) < len(known):
		return "", tool.Errorf(tool.InvalidInput, "several things have the id %s, so give the file of one: %s", wanted.ID, strings.Join(known, "; "))
	}
	for i, d := range c[wanted.ID] {
		if wanted.accepts(d.Resource.Version, i == 0) {
			return d.File, nil
		}
	}
	return "", tool.Errorf(tool.InvalidInput, "%s has no version %.50q. It has: %s", wanted.ID, wanted.Version, strings.Join(known, "; "))
}

func (in listInput) admits(d Document) bool {
	if folder := strings.Trim(in.Folder, "/"); folder != "" && folder != "." && !strings.HasPrefix(d.File, folder+"/") {
		return false
	}
	r := d.Resource
	if r == nil {
		return in.Kind == "" && in.Owner == ""
	}
	return (in.Kind == "" || in.Kind == r.Kind || in.Kind == "message" && isMessage(r.Kind)) && (in.Owner == "" || slices.Contains(r.Owners, in.Owner))
}

func (l *Library) list(ctx context.Context, in listInput) (out listing, err error) {
	if in.Kind != "" && in.Kind != "message" && kindIn(in.Kind+"s") != in.Kind && kindIn(strings.TrimSuffix(in.Kind, "y")+"ies") != in.Kind {
		return out, tool.Errorf(tool.InvalidInput, "kind: %.50q is not a kind. Give one such as domain, service or message", in.Kind)
	}
	documents, err := l.List(ctx)
	c := newCatalog(documents)
	for _, d := range documents {
		if !in.admits(d) {
			continue
		}
		entry := listed{File: d.File, Title: d.Title}
		if r := d.Resource; r != nil {
			versions := c.versions(r.Kind, r.ID)
			if r.Superseded && versions[0].File != d.File {
				continue
			}
			entry.Kind, entry.ID, entry.Owners, entry.Summary = r.Kind, r.ID, r.Owners, truncate.Bytes(r.Summary, headingBytes, "")
			entry.Versions = versionNames(versions)
		}
		if out.Total++; out.Total > in.Offset && len(out.Documents) < pageDocuments {
			out.Documents = append(out.Documents, entry)
		}
	}
	if next := max(in.Offset, 0) + pageDocuments; next < out.Total && len(out.Documents) == pageDocuments {
		out.NextOffset = next
	}
	return out, err
}
