package cli

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/source/openapi"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/source/upload"
)

func (a *app) pushCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "push [NAME] [FOLDER|FILE|ARCHIVE]",
		Short: "Submit a version of a toolset to the registry",
		Long: "Submit a version of a toolset to the registry. A manager's goes live, and a developer's waits for review.\n" +
			"What is live or pending already makes no new version.\n" +
			"By default the source is the project's folder, and NAME is that folder's name.",
		Args: takes(0, 2),
	}
	namespaces := command.Flags().StringSlice("namespace", nil, "open it only to managers and to callers in `NAMESPACE`; may be repeated")
	everyone := command.Flags().Bool("whole-tenant", false, "take the toolset out of its namespaces")
	dryRun := command.Flags().Bool("dry-run", false, "list the files, and send nothing")
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.MarkFlagsMutuallyExclusive("namespace", "whole-tenant")

	var name string
	var sent rest.Upload
	command.Flags().StringVarP(&sent.Message, "message", "m", "", "tell the reviewers what has changed, in `TEXT`")
	command.Flags().StringVar(&sent.Commit, "commit", "", "tell the reviewers the `ID` of the commit that this is")
	send := a.administer(command, func(ctx context.Context, c *client, _ []string) error {
		var submitted registry.Submitted
		if err := c.do(ctx, http.MethodPost, pathf("/v1/toolsets/%s/versions", name), sent, &submitted); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(submitted)
		}
		for _, warning := range submitted.Warnings {
			warn(warning)
		}
		if submitted.Existing {
			fmt.Printf("This is the same as version %d, so no new version was made.\n", submitted.Number)
		}
		printState(submitted.Version)
		printFindings(submitted.Changes)
		return nil
	}).RunE
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if name, sent.Files, err = a.pushed(command.Context(), args); err != nil {
			return err
		}
		if *dryRun {
			fmt.Println(printable(strings.Join(slices.Sorted(maps.Keys(sent.Files)), "\n")))
			return nil
		}
		if *everyone {
			sent.Namespaces = []string{}
		} else if len(*namespaces) > 0 {
			sent.Namespaces = *namespaces
		}
		return send(command, args)
	}
	return command
}

// pushed gives the toolset's name and the text of its files.
func (a *app) pushed(ctx context.Context, args []string) (name string, texts map[string]string, err error) {
	source, err := a.dir()
	if err == nil {
		source, err = filepath.Abs(source)
	}
	if err != nil {
		return "", nil, err
	}
	if name = filepath.Base(source); len(args) > 0 {
		name = args[0]
	}
	if len(args) > 1 && filepath.IsAbs(args[1]) {
		source = args[1]
	} else if len(args) > 1 {
		source = filepath.Join(source, args[1])
	}
	files, err := readPushed(ctx, source)
	if err != nil {
		return "", nil, err
	}
	if len(args) > 1 {
		files = files.Gathered()
	}
	texts = map[string]string{}
	for file, content := range files {
		if !utf8.Valid(content) {
			return "", nil, fmt.Errorf("%s is not UTF-8 text. Save it as UTF-8", file)
		}
		texts[file] = string(content)
	}
	return name, texts, nil
}

func readPushed(ctx context.Context, source string) (upload.Files, error) {
	info, err := os.Stat(source)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		root, err := os.OpenRoot(source)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		return readPushedFolder(root.FS(), describingFiles(ctx, source))
	}
	if info.Size() > upload.MaxBytes {
		return nil, fmt.Errorf("%s is too large: an upload may have at most %d MB", source, upload.MaxBytes>>20)
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return nil, err
	}
	files, err := upload.Unpack(source, data)
	if err == nil && bundle.IsSource(source) {
		if descriptor, err := os.ReadFile(stemOf(source) + ".json"); err == nil {
			files["tools/"+stemOf(filepath.Base(source))+".json"] = descriptor
		}
	}
	return files, err
}

// readPushedFolder takes source, settings and descriptors. It takes any other file only if one of those names it,
// or it is among wanted, since a folder's data may be private and every developer of the tenant can read a version.
func readPushedFolder(folder fs.FS, wanted map[string]string) (upload.Files, error) {
	code, data, err := listPushed(folder)
	if err != nil {
		return nil, err
	}
	files, stems, size := upload.Files{}, map[string]bool{}, int64(0)
	take := func(name string) error {
		info, err := fs.Stat(folder, name)
		if err != nil {
			return err
		}
		if size += info.Size(); size > upload.MaxBytes || len(files) == upload.MaxFiles {
			return fmt.Errorf("an upload may have at most %d files and %d MB. Push a folder that holds only the toolset",
				upload.MaxFiles, upload.MaxBytes>>20)
		}
		files[name], err = fs.ReadFile(folder, name)
		return err
	}
	for _, name := range code {
		if err := take(name); err != nil {
			return nil, err
		}
		stems[stemOf(name)] = true
	}
	text := bytes.Join(slices.Collect(maps.Values(files)), nil)
	for _, name := range data {
		if wanted[name] != "" || path.Ext(name) == ".json" && stems[stemOf(name)] || bytes.Contains(text, []byte("/"+path.Base(name))) {
			if err := take(name); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// describingFiles are a folder's OpenAPI files and those that they refer to. The registry reports what is wrong with them.
func describingFiles(ctx context.Context, dir string) map[string]string {
	files := map[string]string{}
	if settings, err := config.Load(dir); err == nil {
		for _, server := range settings.Servers {
			if server.Kind == config.ServerOpenAPI {
				api, _ := openapi.Read(ctx, openapi.Options{Dir: dir, Server: server})
				maps.Copy(files, api.Files)
			}
		}
	}
	return files
}

func listPushed(folder fs.FS) (code, data []string, err error) {
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		base := entry.Name()
		hidden := base[0] == '.' && !slices.Contains([]string{".", ".aikit", ".opencode"}, name)
		switch {
		case entry.IsDir() && (hidden || base == "node_modules" || base == "__recordings__"):
			return fs.SkipDir
		case entry.IsDir() || hidden || !upload.Accepts(name) || slices.Contains([]string{".test", ".spec", ".d"}, path.Ext(stemOf(name))):
		case bundle.IsSource(name) || upload.IsSettings(base):
			code = append(code, name)
		default:
			data = append(data, name)
		}
		return nil
	})
	return code, data, err
}

func stemOf(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }
