package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/data/items"
	"github.com/toolrack/toolrack/internal/server/rest"
)

func (a *app) itemsCommand() *cobra.Command {
	group := &cobra.Command{Use: "items", Short: "Import, export, list, index and delete collections of items"}
	group.AddCommand(a.itemsImportCommand(), a.itemsExportCommand(), a.itemsListCommand(), a.itemsIndexCommand(), a.itemsDeleteCommand())
	return group
}

// collectionRoutes gives a command the flag --namespace, and returns what makes the address of a collection's route.
func collectionRoutes(command *cobra.Command) func(collection, route string, query url.Values) string {
	namespaces := command.Flags().StringSlice("namespace", nil, "use the collection in the namespace `N`")
	return func(collection, route string, query url.Values) string {
		if len(*namespaces) > 0 {
			query.Set("namespace", strings.Join(*namespaces, ","))
		}
		return pathf("/v1/collections/%s", collection) + route + "?" + query.Encode()
	}
}

// formatOf takes the flag, or else the file's extension.
func formatOf(flag, file string) (string, error) {
	if flag != "" {
		return flag, nil
	}
	switch strings.ToLower(filepath.Ext(file)) {
	case ".json":
		return "json", nil
	case ".jsonl", ".ndjson":
		return "jsonl", nil
	case ".csv", ".tsv":
		return "csv", nil
	}
	if file == "-" {
		return "jsonl", nil
	}
	return "", usagef("the name %q does not tell the format. Give --format json, jsonl or csv", file)
}

func (a *app) itemsFile(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.options.Dir, name)
}

// showProgress prints what status says every so often until stop: in place on a terminal, and otherwise a line at a time.
func showProgress(ctx context.Context, status func(context.Context) string) (stop func()) {
	interval, format, last := 5*time.Second, "%s\n", ""
	if isTerminal(os.Stderr) {
		interval, format, last = time.Second/4, "\r\x1b[K%s", "\r\x1b[K"
	}
	ctx, cancel := context.WithCancel(ctx)
	var printer sync.WaitGroup
	printer.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-ctx.Done():
				fmt.Fprint(os.Stderr, last)
				return
			case <-tick:
				if text := status(ctx); text != "" {
					fmt.Fprintf(os.Stderr, format, text)
				}
			}
		}
	})
	return func() {
		cancel()
		printer.Wait()
	}
}

func (a *app) itemsImportCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "import COLLECTION FILE", Short: "Add the items of a JSON, JSON Lines or CSV file", Args: takes(2, 2),
		Long: "Add the items of a JSON, JSON Lines or CSV file, or with - of standard input. Either all of them are added or none is.",
	}
	flags, address := command.Flags(), collectionRoutes(command)
	given := flags.String("format", "", "read the file as `F`: json, jsonl or csv (default: by its extension)")
	replace := flags.Bool("replace", false, "put the file's items in place of the collection's")
	header := flags.Int("header", 0, "take a CSV file's column names from `LINE`")
	delimiter := flags.String("delimiter", "", "split a CSV file's rows at the character `C`")
	decimal := flags.String("decimal", "", "read `C`, a point or a comma, as a CSV file's decimal separator")
	text := flags.StringArray("text", nil, "keep the CSV `COLUMN` as text; may be repeated")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		format, err := formatOf(*given, args[1])
		if err != nil {
			return err
		}
		file := os.Stdin
		if args[1] != "-" {
			if file, err = os.Open(a.itemsFile(args[1])); err != nil {
				return err
			}
			defer file.Close()
		}
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder. Name a file", args[1])
		}
		query := url.Values{
			"format": {format}, "replace": {strconv.FormatBool(*replace)}, "header": {strconv.Itoa(*header)},
			"delimiter": {*delimiter}, "decimal": {*decimal}, "text": *text,
		}
		stop := showProgress(ctx, func(ctx context.Context) string { return importStatus(ctx, c, args[0]) })
		var report items.Report
		err = c.send(ctx, http.MethodPost, address(args[0], "/import", query), "application/octet-stream", file, &report)
		stop()
		if problem, ok := errors.AsType[*rest.Problem](err); ok {
			return fmt.Errorf("nothing was imported from %s: %s", args[1], problem.Detail)
		} else if err != nil {
			return err
		}
		for _, note := range report.Notes {
			fmt.Fprintln(os.Stderr, "Note:", printable(note))
		}
		fmt.Printf("Imported %s into %s\n", count(report.Imported, "item"), args[0])
		return nil
	})
}

func importStatus(ctx context.Context, c *client, collection string) string {
	var list rest.ImportList
	if c.do(ctx, http.MethodGet, "/v1/imports", nil, &list) == nil {
		for _, running := range list.Imports {
			if running.Collection == collection {
				return "Importing: " + count(running.Items, "item") + " so far"
			}
		}
	}
	return ""
}

func (a *app) itemsExportCommand() *cobra.Command {
	command := &cobra.Command{Use: "export COLLECTION [FILE]", Short: "Write items to a new file, or to standard output", Args: takes(1, 2)}
	address := collectionRoutes(command)
	given := command.Flags().String("format", "", "write `F`: json, jsonl or csv (default: by the file's extension, or jsonl)")
	filter := command.Flags().String("filter", "", "only the items that match `JSON`")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		name := append(args, "-")[1]
		format, err := formatOf(*given, name)
		if err != nil {
			return err
		}
		route := address(args[0], "/export", url.Values{"format": {format}, "filter": {*filter}})
		if name == "-" {
			return c.do(ctx, http.MethodGet, route, nil, os.Stdout)
		}
		return writeNewFile(a.itemsFile(name), func(part *os.File) error {
			defer showProgress(ctx, func(context.Context) string {
				if info, err := part.Stat(); err == nil {
					return fmt.Sprintf("Exporting: %d MB so far", info.Size()>>20)
				}
				return ""
			})()
			return c.do(ctx, http.MethodGet, route, nil, part)
		})
	})
}

func (a *app) itemsListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the collections", Args: takes(0, 0)}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	return a.administer(command, func(ctx context.Context, c *client, _ []string) error {
		var list rest.CollectionList
		if err := c.do(ctx, http.MethodGet, "/v1/collections", nil, &list); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(list)
		}
		if len(list.Collections) == 0 {
			fmt.Fprintf(os.Stderr, "There are no collections. To make one, run: %s items import COLLECTION FILE\n", a.name)
			return nil
		}
		listed := func(names []string) string {
			if len(names) == 0 {
				return "-"
			}
			return printable(strings.Join(names, ", "))
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "COLLECTION\tITEMS\tNAMESPACES\tINDEXES\tMADE BY")
		for _, one := range list.Collections {
			maker := "manager"
			if one.MadeByTool {
				maker = "tool"
			}
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", printable(one.Name), one.Items, listed(one.Namespaces), listed(one.Indexes), maker)
		}
		return table.Flush()
	})
}

func (a *app) itemsIndexCommand() *cobra.Command {
	command := &cobra.Command{Use: "index COLLECTION FIELD...", Short: "Make filters on fields fast", Args: takes(2, -1)}
	address := collectionRoutes(command)
	remove := command.Flags().Bool("delete", false, "delete the indexes instead")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		method, doing, done := http.MethodPut, "Indexing", "Indexed"
		if *remove {
			method, doing, done = http.MethodDelete, "Deleting the index of", "Deleted the index of"
		}
		for _, field := range args[1:] {
			start := time.Now()
			stop := showProgress(ctx, func(context.Context) string {
				return fmt.Sprintf("%s %s: %s so far", doing, field, time.Since(start).Round(time.Second))
			})
			err := c.do(ctx, method, address(args[0], pathf("/indexes/%s", field), url.Values{}), nil, nil)
			if stop(); err != nil {
				return err
			}
			fmt.Println(done, field)
		}
		return nil
	})
}

func (a *app) itemsDeleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete COLLECTION", Short: "Delete a collection, or the items that match a filter", Args: takes(1, 1)}
	address := collectionRoutes(command)
	filter := command.Flags().String("filter", "", "delete only the items that match `JSON`")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		if !command.Flags().Changed("filter") {
			if err := c.do(ctx, http.MethodDelete, address(args[0], "", url.Values{}), nil, nil); err != nil {
				return err
			}
			fmt.Println("Deleted", args[0])
			return nil
		}
		if !json.Valid([]byte(*filter)) {
			return usagef(`--filter needs JSON, such as '{"status":"retired"}'`)
		}
		changes := rest.ItemChanges{Changes: []items.Change{{Filter: json.RawMessage(*filter), Delete: true}}}
		var outcome items.Outcome
		if err := c.do(ctx, http.MethodPost, address(args[0], "/changes", url.Values{}), changes, &outcome); err != nil {
			return err
		}
		fmt.Printf("Deleted %s from %s\n", count(outcome.Modified, "item"), args[0])
		return nil
	})
}
