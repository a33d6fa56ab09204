package openapi

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/build/cache"
)

// compact takes the white space out of valid JSON.
func compact(text []byte) []byte {
	var out bytes.Buffer
	if json.Compact(&out, text) != nil {
		return text
	}
	return out.Bytes()
}

// write gives a request's body and its Content-Type.
func (b *body) write(v gjson.Result) (content []byte, mediaType string, err error) {
	if b.IsFile {
		file, err := fileOf(bodyKey, v)
		if b.MediaType == bytesType {
			return file.content, cmp.Or(file.mediaType, bytesType), err
		}
		return file.content, b.MediaType, err
	}
	if isJSON(b.MediaType) {
		return compact([]byte(v.Raw)), b.MediaType, nil
	}
	if !v.IsObject() && v.Type != gjson.Null {
		return nil, "", errors.New("body: must be an object, since it is sent as a form")
	}
	if err := checkNames(v, 0); err != nil {
		return nil, "", fmt.Errorf("body: %w", err)
	}
	var pairs []pair
	var parts []part
	isMultipart := essence(b.MediaType) == multipartType
	v.ForEach(func(key, field gjson.Result) bool {
		p := b.Fields[key.Str]
		p.Name = key.Str
		for _, item := range p.items(field) {
			if isMultipart {
				parts, err = p.appendParts(parts, item)
			} else {
				pairs = append(pairs, p.pairs(item, p.escaper())...)
			}
			if err != nil {
				return false
			}
		}
		return true
	})
	if err != nil || !isMultipart {
		return []byte(joinPairs(pairs, "&")), b.MediaType, err
	}
	return writeParts(parts)
}

// items gives the values that a form has for a field. An array repeats the field, unless a style or JSON is asked for.
func (p parameter) items(field gjson.Result) []gjson.Result {
	if field.Type == gjson.Null || p.IsFile || p.Style == "" && !isJSON(p.MediaType) {
		return field.Array()
	}
	return []gjson.Result{field}
}

// A part is a field of a multipart body, or a file.
type part struct {
	name, fileName, mediaType string
	content                   []byte
}

func (p parameter) appendParts(parts []part, v gjson.Result) ([]part, error) {
	switch {
	case p.IsFile:
		file, err := fileOf("body."+p.Name, v)
		return append(parts, part{p.Name, cmp.Or(file.fileName, p.Name), cmp.Or(file.mediaType, p.MediaType, bytesType), file.content}), err
	case p.Style == "" && v.Type == gjson.JSON:
		p.MediaType = cmp.Or(p.MediaType, "application/json")
	}
	for _, written := range p.pairs(v, asItIs) {
		parts = append(parts, part{name: written.name, mediaType: p.MediaType, content: []byte(written.value)})
	}
	return parts, nil
}

// fileOf reads an argument that has [fileSchema].
func fileOf(key string, v gjson.Result) (file part, err error) {
	if !v.IsObject() {
		return part{content: []byte(textOf(v))}, nil
	}
	text, encoded := v.Get("text"), v.Get("base64")
	file = part{fileName: v.Get("name").Str, mediaType: v.Get("mediaType").Str, content: []byte(text.Str)}
	switch {
	case (text.Type == gjson.String) == (encoded.Type == gjson.String):
		return file, fmt.Errorf("%s: a file needs either text or base64", key)
	case file.mediaType != "" && (essence(file.mediaType) == "" || strings.ContainsFunc(file.mediaType, unicode.IsControl)):
		return file, fmt.Errorf("%s.mediaType: expected a media type such as image/png", key)
	case encoded.Type == gjson.String:
		if file.content, err = base64.StdEncoding.DecodeString(encoded.Str); err != nil {
			return file, fmt.Errorf("%s.base64: %w", key, err)
		}
	}
	return file, nil
}

// inQuotes escapes a name as browsers do, so that it cannot end its header.
var inQuotes = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A", `\`, `\\`)

func writeParts(parts []part) (content []byte, mediaType string, err error) {
	var out bytes.Buffer
	form := multipart.NewWriter(&out)
	// A replay must send the same bytes, so the boundary is not random.
	boundary := "toolrack-form-boundary"
	if slices.ContainsFunc(parts, func(p part) bool { return bytes.Contains(p.content, []byte(boundary)) }) {
		boundary = cache.Digest(fmt.Appendf(nil, "%s", parts))
	}
	if err := form.SetBoundary(boundary); err != nil {
		return nil, "", err
	}
	for _, p := range parts {
		disposition := `form-data; name="` + inQuotes.Replace(p.name) + `"`
		if p.fileName != "" {
			disposition += `; filename="` + inQuotes.Replace(p.fileName) + `"`
		}
		header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
		if p.mediaType != "" {
			header.Set("Content-Type", p.mediaType)
		}
		w, err := form.CreatePart(header)
		if err != nil {
			return nil, "", err
		}
		_, _ = w.Write(p.content) // a buffer takes all
	}
	err = form.Close()
	return out.Bytes(), form.FormDataContentType(), err
}
