package console

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/tool"
)

func toolsetAddress(name string) string { return prefix + "review/" + url.PathEscape(name) }

func versionAddress(v registry.Version) string {
	return fmt.Sprint(toolsetAddress(v.Toolset), "/", v.Number)
}

func (c *console) reviewPage(w http.ResponseWriter, r *http.Request) error {
	toolsets, err := c.Registry.Toolsets(r.Context())
	if err != nil {
		return err
	}
	var pending []registry.Version
	for _, t := range toolsets {
		if len(t.Pending) == 0 {
			continue
		}
		if t, err = c.Registry.Toolset(r.Context(), t.Name); err != nil {
			return err
		}
		pending = append(pending, slices.DeleteFunc(t.Versions, func(v registry.Version) bool { return v.State != registry.Pending })...)
	}
	slices.SortFunc(pending, func(a, b registry.Version) int { return a.Created.Compare(b.Created) })
	return show(w, r, "review", view{"Title": "Review", "Pending": pending, "Toolsets": toolsets})
}

func (c *console) toolsetPage(w http.ResponseWriter, r *http.Request) error {
	toolset, err := c.Registry.Toolset(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	v := view{"Title": toolset.Name, "Address": toolsetAddress(toolset.Name), "Toolset": toolset}
	if err := c.addRecordings(r.Context(), toolset.Name, v); err != nil {
		return err
	}
	return show(w, r, "toolset", v)
}

func (c *console) switchToolset(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	_, err := c.Registry.SetDisabled(r.Context(), name, word(r, "disabled") == "true")
	return goTo(w, toolsetAddress(name), err)
}

func versionIn(r *http.Request) (name string, number int, err error) {
	if number, err = strconv.Atoi(r.PathValue("n")); err != nil || number < 1 {
		return "", 0, noPage(nil, r)
	}
	return r.PathValue("name"), number, nil
}

func (c *console) versionPage(w http.ResponseWriter, r *http.Request) error {
	name, number, err := versionIn(r)
	if err != nil {
		return err
	}
	version, files, err := c.Registry.Source(r.Context(), name, number)
	if err != nil {
		return err
	}
	changes, err := c.Registry.Changes(r.Context(), name, number)
	if err != nil {
		return err
	}
	var sources []sourceFile
	for _, path := range slices.Sorted(maps.Keys(files)) {
		sources = append(sources, sourceFile{path, string(files[path])})
	}
	v := view{
		"Title": fmt.Sprint(name, " version ", number), "Address": versionAddress(version), "Version": version, "Changes": changes, "Files": sources,
	}
	if err := c.addRecordings(r.Context(), name, v); err != nil {
		return err
	}
	return show(w, r, "version", v)
}

func (c *console) decide(w http.ResponseWriter, r *http.Request) error {
	name, number, err := versionIn(r)
	if err != nil {
		return err
	}
	switch ctx := r.Context(); r.PathValue("action") {
	case "approve":
		var compared *int
		if live, err := strconv.Atoi(word(r, "live")); err == nil {
			compared = &live
		}
		_, err = c.Registry.Approve(ctx, name, number, compared)
	case "reject":
		_, err = c.Registry.Reject(ctx, name, number, word(r, "reason"))
	case "rollback":
		_, err = c.Registry.Rollback(ctx, name, number)
	default:
		err = noPage(w, r)
	}
	return goTo(w, toolsetAddress(name), err)
}

func (c *console) newPage(w http.ResponseWriter, r *http.Request) error {
	kind := r.PathValue("kind")
	title, ok := map[string]string{"tool": "Write a tool", "function": "Write a function", "upload": "Upload"}[kind]
	if !ok {
		return noPage(w, r)
	}
	return show(w, r, "new", view{"Title": title, "Kind": kind, "Name": word(r, "name")})
}

func (c *console) submit(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, name, namespaces := r.Context(), word(r, "name"), words(r, "namespaces")
	var submitted registry.Submitted
	if r.PathValue("kind") == "function" {
		function := registry.Function{Description: word(r, "description"), Code: field(r, "code"), Namespaces: namespaces}
		if schema := word(r, "schema"); schema != "" {
			if err := json.Unmarshal([]byte(schema), &function.InputSchema); err != nil {
				return tool.Errorf(tool.InvalidInput, "the input schema is not JSON: %v", err)
			}
		}
		submitted, err = c.Registry.PutFunction(ctx, name, function)
	} else {
		var files upload.Files
		if files, err = filesOf(r, name); err == nil {
			submitted, err = c.Registry.Submit(ctx, name, registry.Submission{Files: files, Namespaces: namespaces})
		}
	}
	if err == nil && len(submitted.Warnings) > 0 {
		return show(w, r, "submitted", view{"Address": versionAddress(submitted.Version), "Submitted": submitted})
	}
	return goTo(w, versionAddress(submitted.Version), err)
}

// filesOf takes the code that was typed, or the source file or archive that was chosen, with any settings.
func filesOf(r *http.Request, name string) (upload.Files, error) {
	files := upload.Files{"tools/" + name + ".ts": []byte(field(r, "code"))}
	if r.PathValue("kind") != "tool" {
		file, header, err := r.FormFile("file")
		if err != nil {
			return nil, tool.Errorf(tool.InvalidInput, "choose a source file or an archive")
		}
		defer file.Close()
		content, err := io.ReadAll(file)
		if err != nil {
			return nil, err
		}
		if files, err = upload.Unpack(header.Filename, content); err != nil {
			return nil, err
		}
	}
	if settings := field(r, "settings"); strings.TrimSpace(settings) != "" {
		if _, taken := files[config.FileName]; taken {
			return nil, tool.Errorf(tool.InvalidInput, "the archive has a %s of its own. Leave the grants here empty", config.FileName)
		}
		files[config.FileName] = []byte(settings)
	}
	return files, nil
}
