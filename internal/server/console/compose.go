package console

import (
	"cmp"
	"encoding/json"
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

// maxEdited is the most files that a form has fields for. The others go into the new version as they are.
const maxEdited = 100

// An editedFile is a file of the version that a form starts from. It has no Field if it cannot be changed there.
type editedFile struct{ Path, Field, Text string }

func fileField(path string) string { return "file." + url.PathEscape(path) }

// newPage has the form for a new toolset or, where the name is that of one, for its next version.
func (c *console) newPage(w http.ResponseWriter, r *http.Request) error {
	ctx, kind, name := r.Context(), r.PathValue("kind"), word(r, "name")
	title, ok := map[string]string{"tool": "Write a tool", "function": "Write a function", "upload": "Upload"}[kind]
	if !ok {
		return noPage(w, r)
	}
	caller := tool.CallerFrom(ctx)
	tenant, err := c.Access.Tenant(ctx, caller.Tenant)
	if err != nil {
		return err
	}
	v := view{"Title": title, "Kind": kind, "Name": name, "AtOnce": caller.Role.AtLeast(tool.RoleManager) && !tenant.SecondApprover}
	if toolset, err := c.Registry.Toolset(ctx, name); err == nil {
		if err := c.startFrom(r, toolset, v); err != nil {
			return err
		}
	} else if tool.AsError(err).Code != tool.NotFound {
		return err
	}
	return show(w, r, "new", v)
}

// startFrom fills a form with the version that was asked for, or else the live one, or else the newest.
func (c *console) startFrom(r *http.Request, toolset registry.Toolset, v view) error {
	v["Title"], v["Toolset"], v["Namespaces"] = "New version of "+toolset.Name, toolset, toolset.Namespaces
	if toolset.Function {
		v["Kind"] = "function"
	} else if v["Kind"] == "function" {
		v["Kind"] = "tool"
	}
	if len(toolset.Versions) == 0 {
		return nil
	}
	asked, _ := strconv.Atoi(word(r, "from")) // Anything else is none.
	base, files, err := c.Registry.Source(r.Context(), toolset.Name, cmp.Or(asked, toolset.Live, toolset.Versions[0].Number))
	if err != nil {
		return err
	}
	v["From"], v["Namespaces"], v["Settings"] = base.Number, base.Namespaces, string(files[config.FileName])
	if toolset.Function {
		function := registry.Function{Code: string(files["tools/"+toolset.Name+".js"])}
		err := json.Unmarshal(files["tools/"+toolset.Name+".json"], &function)
		v["Function"] = function
		return err
	}
	delete(files, config.FileName)
	var edited []editedFile
	for i, path := range slices.Sorted(maps.Keys(files)) {
		file := editedFile{Path: path}
		if i < maxEdited && len(files[path]) <= maxShown {
			file.Field, file.Text = fileField(path), string(files[path])
		}
		edited = append(edited, file)
	}
	v["Files"] = edited
	return nil
}

func (c *console) submit(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, name := r.Context(), word(r, "name")
	// The form shows the namespaces that there are, so an empty field means none.
	submission := registry.Submission{Namespaces: append([]string{}, words(r, "namespaces")...), Basis: &registry.Basis{New: true}}
	submission.Message = strings.TrimSpace(field(r, "message"))
	if live, err := strconv.Atoi(word(r, "live")); err == nil {
		submission.Basis = &registry.Basis{Live: live}
	}
	var submitted registry.Submitted
	if r.PathValue("kind") == "function" {
		function := registry.Function{
			Description: word(r, "description"), Code: field(r, "code"), Namespaces: submission.Namespaces, Note: submission.Note, Basis: submission.Basis,
		}
		if schema := word(r, "schema"); schema != "" {
			if err := json.Unmarshal([]byte(schema), &function.InputSchema); err != nil {
				return tool.Errorf(tool.InvalidInput, "the input schema is not JSON: %v", err)
			}
		}
		submitted, err = c.Registry.PutFunction(ctx, name, function)
	} else if submission.Files, err = c.filesOf(r, name); err == nil {
		submitted, err = c.Registry.Submit(ctx, name, submission)
	}
	if submitted.Existing {
		return goTo(w, versionAddress(submitted.Version)+"?same", err)
	}
	return goTo(w, versionAddress(submitted.Version), err)
}

// filesOf takes the code that was typed, or the source file or archive that was chosen, with any settings.
func (c *console) filesOf(r *http.Request, name string) (files upload.Files, err error) {
	var base upload.Files
	if from, notANumber := strconv.Atoi(word(r, "from")); notANumber == nil {
		if _, base, err = c.Registry.Source(r.Context(), name, from); err != nil {
			return nil, err
		}
	}
	switch {
	case r.PathValue("kind") != "tool":
		files, err = chosenFiles(r)
	case base != nil:
		files, err = editedFiles(r, base)
	default:
		files = upload.Files{"tools/" + name + ".ts": []byte(field(r, "code"))}
	}
	if err != nil {
		return nil, err
	}
	settings, changed := typedOver(base[config.FileName], r, "settings")
	switch _, brought := files[config.FileName]; {
	case strings.TrimSpace(string(settings)) == "" || brought && !changed:
	case brought:
		return nil, tool.Errorf(tool.InvalidInput, "the files have a %s of their own. Leave the grants here empty", config.FileName)
	default:
		files[config.FileName] = settings
	}
	return files, nil
}

func chosenFiles(r *http.Request) (upload.Files, error) {
	file, header, err := r.FormFile("file")
	if err != nil {
		return nil, tool.Errorf(tool.InvalidInput, "choose a source file or an archive")
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return upload.Unpack(header.Filename, content)
}

// editedFiles leaves out the settings.
func editedFiles(r *http.Request, base upload.Files) (upload.Files, error) {
	files := upload.Files{}
	for path, text := range base {
		if path != config.FileName && !slices.Contains(r.PostForm["remove"], path) {
			files[path], _ = typedOver(text, r, fileField(path))
		}
	}
	path, code := word(r, "path"), field(r, "code")
	switch _, taken := files[path]; {
	case taken:
		return nil, tool.Errorf(tool.InvalidInput, "there is a file named %s already. Change that one, or give the added file another name", path)
	case path != "":
		files[path] = []byte(code)
	case strings.TrimSpace(code) != "":
		return nil, tool.Errorf(tool.InvalidInput, "give the added file a name, such as tools/report.ts")
	}
	return files, nil
}

// typedOver gives a field's text, or the original where a browser has changed no more than its line ends.
func typedOver(original []byte, r *http.Request, name string) (text []byte, changed bool) {
	if !r.PostForm.Has(name) || field(r, name) == strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(original)) {
		return original, false
	}
	return []byte(field(r, name)), true
}
