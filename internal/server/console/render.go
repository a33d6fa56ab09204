package console

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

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
		"gist": gist, "hasPrefix": strings.HasPrefix, "wholeJSON": wholeJSON, "example": example, "readable": readable, "whole": whole,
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
	if c, ok := r.Context().Value(signedIn{}).(*console); ok {
		caller := tool.CallerFrom(r.Context())
		v["Caller"], v["Developer"], v["Manager"] = caller, caller.Role.AtLeast(tool.RoleDeveloper), caller.Role.AtLeast(tool.RoleManager)
		v["Section"], _, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, prefix), "/")
		if r.Method == http.MethodGet {
			v["AwaitingApproval"], _ = c.Approvals.Count(r.Context()) // The page is of use without it.
			v["AwaitingReview"], _ = c.Registry.Waiting(r.Context())  // It refuses one who has no Review.
		}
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
