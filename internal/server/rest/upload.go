package rest

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/tool"
)

// maxUploadBytes leaves room for JSON's escapes.
const maxUploadBytes = 2 * upload.MaxBytes

// An Upload is the source of a version, as JSON.
type Upload struct {
	Files      map[string]string `json:"files" doc:"The text of each file, by its path."`
	Namespaces []string          `json:"namespaces,omitzero" required:"false" doc:"By default, those of a Twinit descriptor, or those that the toolset has."`
	registry.Note
}

// An uploadRequest reads its own body, which has two forms.
type uploadRequest struct {
	Name        string `path:"name"`
	contentType string
	body        io.Reader
}

// Resolve is called by huma before the handler.
func (r *uploadRequest) Resolve(ctx huma.Context) []error {
	r.contentType, r.body = ctx.Header("Content-Type"), ctx.BodyReader()
	return nil
}

func (r *uploadRequest) submission() (submission registry.Submission, err error) {
	submission.Files = upload.Files{}
	if mediaType, parameters, _ := mime.ParseMediaType(r.contentType); mediaType == "multipart/form-data" {
		err = readForm(multipart.NewReader(r.body, parameters["boundary"]), &submission)
	} else {
		err = readUpload(r.body, &submission)
	}
	_, refused := errors.AsType[*tool.Error](err)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err == nil || refused || tooLarge {
		return submission, err
	}
	return submission, tool.Errorf(tool.InvalidInput,
		`expected {"files": {PATH: TEXT}, "namespaces": [NAME]} or a multipart form with a file: %.300s`, err.Error())
}

func readUpload(from io.Reader, into *registry.Submission) error {
	body, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	var sent Upload
	// A misspelt "namespaces" must not open a toolset to everyone.
	if err := jsonv2.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &sent, jsonv2.RejectUnknownMembers(true)); err != nil {
		return err
	}
	for name, text := range sent.Files {
		into.Files[name] = []byte(text)
	}
	into.Namespaces, into.Note = sent.Namespaces, sent.Note
	return nil
}

// A formFile has the name that its sender wrote, with any folders.
type formFile struct {
	name string
	data []byte
}

func readForm(form *multipart.Reader, into *registry.Submission) error {
	var sent []formFile
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A form that is cut short wraps it.
			return unpackForm(sent, into.Files)
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return err
		}
		if part.FileName() == "" {
			if err := readField(part.FormName(), data, into); err != nil {
				return err
			}
			continue
		}
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")) // It has given a file's name.
		sent = append(sent, formFile{disposition["filename"], data})
	}
}

func unpackForm(sent []formFile, into upload.Files) error {
	// Some clients send a file's whole local path, so folders count only where they are a toolset's.
	laidOut := slices.ContainsFunc(sent, func(file formFile) bool { return strings.HasPrefix(file.name, "tools/") })
	size := 0
	for _, file := range sent {
		files, err := file.unpack(laidOut)
		if err != nil {
			return err
		}
		for name, content := range files {
			if _, taken := into[name]; taken {
				return tool.Errorf(tool.InvalidInput, "the form has %s twice", name)
			}
			into[name] = content
			size += len(content)
		}
		// Each archive is bounded, and so must their sum be, before the next is unpacked.
		if size > upload.MaxBytes || len(into) > upload.MaxFiles {
			return tool.Errorf(tool.InvalidInput, "an upload may have at most %d files and %d MB, unpacked", upload.MaxFiles, upload.MaxBytes>>20)
		}
	}
	return nil
}

// unpack lets settings, descriptors and data come beside a source file.
func (f formFile) unpack(laidOut bool) (upload.Files, error) {
	switch base := path.Base(f.name); {
	case laidOut && base != f.name && upload.Accepts(f.name):
		return upload.Files{f.name: f.data}, nil
	case upload.IsSettings(base):
		return upload.Files{base: f.data}, nil
	case upload.Accepts(base):
		return upload.Files{"tools/" + base: f.data}, nil
	}
	return upload.Unpack(f.name, f.data)
}

func readField(name string, value []byte, into *registry.Submission) error {
	switch name {
	case "namespaces":
		return readNamespaces(value, into)
	case "message":
		into.Message = string(value)
	case "commit":
		into.Commit = string(value)
	default:
		return tool.Errorf(tool.InvalidInput, "the form's field %.80q is not a file. Its only other fields are namespaces, message and commit", name)
	}
	return nil
}

// readNamespaces takes a JSON list, or names with commas between them.
func readNamespaces(value []byte, into *registry.Submission) error {
	names := strings.Fields(strings.ReplaceAll(string(value), ",", " "))
	if bytes.HasPrefix(value, []byte("[")) {
		if err := jsonv2.Unmarshal(value, &names); err != nil {
			return err
		}
		if into.Namespaces == nil {
			into.Namespaces = []string{}
		}
	}
	into.Namespaces = append(into.Namespaces, names...)
	return nil
}
