package hostapi

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
)

// A formPart is a field or a file. The contents of all parts follow one another in the reply's bytes.
type formPart struct {
	Name     string  `json:"name"`
	Filename *string `json:"filename,omitempty"`
	Type     string  `json:"type"`
	Size     int64   `json:"size"`
}

func parseMultipart(_ *Scope, args struct{ Type string }, body []byte) (reply, error) {
	malformed := invalid("ERR_INVALID_ARG_VALUE", "Failed to parse body as FormData.")
	_, parameters, err := mime.ParseMediaType(args.Type)
	if err != nil {
		return reply{}, malformed
	}
	parts := []formPart{}
	var contents bytes.Buffer
	for reader := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]); ; {
		part, err := reader.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a form that was cut short.
			return reply{parts, contents.Bytes()}, nil
		} else if err != nil {
			return reply{}, malformed
		}
		_, disposition, err := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		if err != nil {
			return reply{}, malformed
		}
		entry := formPart{Name: disposition["name"], Type: part.Header.Get("Content-Type")}
		if filename, isFile := disposition["filename"]; isFile {
			entry.Filename = &filename
		}
		if entry.Size, err = contents.ReadFrom(part); err != nil {
			return reply{}, malformed
		}
		parts = append(parts, entry)
	}
}
