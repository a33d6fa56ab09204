package console

import (
	"bytes"
	"embed"
	"fmt"
	"hash/crc32"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolrack/toolrack/tool"
)

//go:embed pages web examples
var files embed.FS

// A view is what a template is given. A whole page also gets Caller, Section and what the caller's role allows.
type view map[string]any

var templates = sync.OnceValues(func() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"markdown": markdown, "json": showJSON, "code": highlight, "lineNumbers": lineNumbers, "diff": diffLines,
		"result": showResult, "duration": duration, "ago": humanize.Time, "number": humanize.Comma, "join": strings.Join,
		"wholeJSON": wholeJSON, "example": example,
		"stamp": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	}).ParseFS(files, "pages/*.html")
})

// example gives the source that a form for new source starts with.
func example(name string) (string, error) {
	text, err := files.ReadFile("examples/" + name + ".txt")
	return string(text), err
}

func render(name string, data any) ([]byte, error) {
	t, err := templates()
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = t.ExecuteTemplate(&html, name, data)
	return html.Bytes(), err
}

func show(w http.ResponseWriter, r *http.Request, name string, v view) error {
	return respond(w, r, http.StatusOK, name, v)
}

func respond(w http.ResponseWriter, r *http.Request, status int, name string, v view) error {
	if r.Context().Value(signedIn{}) != nil {
		caller := tool.CallerFrom(r.Context())
		v["Caller"], v["Developer"], v["Manager"] = caller, caller.Role.AtLeast(tool.RoleDeveloper), caller.Role.AtLeast(tool.RoleManager)
		v["Section"], _, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, prefix), "/")
	}
	html, err := render(name, v)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	w.Write(html) //nolint:errcheck // A client that has left cannot be told.
	return nil
}

var script = sync.OnceValues(func() ([]byte, error) {
	source, err := files.ReadFile("web/console.ts")
	if err != nil {
		return nil, err
	}
	compiled := api.Transform(string(source), api.TransformOptions{Loader: api.LoaderTS, Target: api.ES2022})
	if len(compiled.Errors) > 0 {
		return nil, fmt.Errorf("compiling the console's script: %s", compiled.Errors[0].Text)
	}
	return compiled.Code, nil
})

func serveAsset(w http.ResponseWriter, r *http.Request) (err error) {
	var content []byte
	name := r.PathValue("name")
	switch name {
	case "console.js":
		// Windows has its own idea of this type, and a module needs the right one.
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		content, err = script()
	case "console.css", "icon.svg":
		content, err = files.ReadFile("web/" + name)
	default:
		err = noPage(w, r)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}

func duration(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case d > 0 && ms < 0.1:
		return "<0.1 ms"
	case ms < 10:
		return humanize.FtoaWithDigits(ms, 1) + " ms"
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return humanize.FtoaWithDigits(d.Seconds(), 1) + " s"
}

func size(bytes int) string { return strings.Replace(humanize.IBytes(uint64(bytes)), "i", "", 1) }
