package cli

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/internal/server/rest"
)

func (a *app) docsCommand() *cobra.Command {
	group := &cobra.Command{Use: "docs", Short: "Add, list, search and delete documents"}
	group.AddCommand(a.docsAddCommand(), a.docsListCommand(), a.docsSearchCommand(), a.docsDeleteCommand())
	return group
}

func (a *app) docsAddCommand() *cobra.Command {
	command := &cobra.Command{Use: "add PATH...", Short: "Upload Markdown, MDX and text files, or folders of them", Args: takes(1, -1)}
	namespaces := command.Flags().StringSlice("namespace", nil, "show them only to callers in the namespace `N`")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		upload := rest.DocumentUpload{Files: map[string]string{}, Namespaces: *namespaces}
		for _, given := range args {
			if !filepath.IsAbs(given) {
				given = filepath.Join(a.options.Dir, given)
			}
			if err := gatherDocuments(upload.Files, given); err != nil {
				return err
			}
		}
		var added rest.DocumentList
		if err := c.do(ctx, http.MethodPost, "/v1/docs", upload, &added); err != nil {
			return err
		}
		for _, document := range added.Documents {
			fmt.Println("Added", printable(document.File))
		}
		return nil
	})
}

// gatherDocuments reads a file, or the documents in a folder. Their names start with the last name of the path.
func gatherDocuments(into map[string]string, given string) error {
	given, err := filepath.Abs(given)
	if err != nil {
		return err
	}
	parent, base, before := os.DirFS(filepath.Dir(given)), filepath.Base(given), len(into)
	err = fs.WalkDir(parent, base, func(name string, entry fs.DirEntry, err error) error {
		inside := name != base
		switch {
		case err != nil:
			return err
		case entry.IsDir() && inside && knowledge.Skipped(path.Base(name)):
			return fs.SkipDir
		case entry.IsDir(), inside && (knowledge.Skipped(path.Base(name)) || !entry.Type().IsRegular() || !knowledge.IsDocument(name)):
			return nil
		}
		if _, twice := into[name]; twice {
			return fmt.Errorf("two files would be named %s. Add the folder that holds both", name)
		}
		file, err := parent.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		saved, err := io.ReadAll(io.LimitReader(file, knowledge.MaxBytes+1))
		if err == nil {
			into[name], err = knowledge.Decode(name, string(saved))
		}
		return err
	})
	if err == nil && len(into) == before {
		return fmt.Errorf("%s holds no Markdown, MDX or text file", given)
	}
	return err
}

func (a *app) docsListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the documents", Args: takes(0, 0)}
	asJSON := jsonFlag(command)
	return a.administer(command, func(ctx context.Context, c *client, _ []string) error {
		var list rest.DocumentList
		if err := c.do(ctx, http.MethodGet, "/v1/docs", nil, &list); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(list)
		}
		if len(list.Documents) == 0 {
			fmt.Fprintf(os.Stderr, "There are no documents. Name a folder in [assistant] docs, or run: %s docs add PATH\n", a.name)
			return nil
		}
		var rows [][]string
		for _, d := range list.Documents {
			from := "project"
			if d.Uploaded {
				from = strings.TrimSuffix("upload for "+strings.Join(d.Namespaces, ", "), " for ")
			}
			rows = append(rows, []string{d.File, d.Title, from})
		}
		printRows("FILE TITLE FROM", rows)
		return nil
	})
}

func (a *app) docsSearchCommand() *cobra.Command {
	command := &cobra.Command{Use: "search QUESTION...", Short: "Print the passages that best answer a question", Args: takes(1, -1)}
	asJSON := jsonFlag(command)
	limit := command.Flags().Int("limit", 5, "print up to `N` passages")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		var found knowledge.Found
		if err := c.do(ctx, http.MethodPost, "/v1/docs/search", rest.DocumentSearch{Query: strings.Join(args, " "), Limit: *limit}, &found); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(found)
		}
		if found.Notice != "" {
			fmt.Fprintln(os.Stderr, printable(found.Notice))
		}
		if len(found.Hits) == 0 {
			fmt.Fprintln(os.Stderr, "Nothing was found.")
		}
		for _, hit := range found.Hits {
			fmt.Println(printable(fmt.Sprintf("%s:%d  %s", hit.File, hit.Line, hit.Heading)))
			for line := range strings.SplitSeq(hit.Text, "\n") {
				fmt.Println(strings.TrimRight("    "+printable(line), " "))
			}
		}
		return nil
	})
}

func (a *app) docsDeleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete FILE", Short: "Delete an uploaded document", Args: takes(1, 1)}
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		if err := c.do(ctx, http.MethodDelete, pathf("/v1/docs/%s", args[0]), nil, nil); err != nil {
			return err
		}
		fmt.Println("Deleted", args[0])
		return nil
	})
}
