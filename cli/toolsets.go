package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/server/rest"
	"github.com/toolrack/toolrack/internal/source/registry"
)

const (
	toolsetRoute = "/v1/toolsets/%s"
	versionRoute = toolsetRoute + "/versions/%s"
)

// An exchange is a command that makes one request of a route, which its arguments fill.
type exchange[T any] struct {
	use, short    string
	method, route string
	// body may be nil.
	body func() any
	show func(T)
}

func (e exchange[T]) command(a *app) *cobra.Command {
	arguments := strings.Count(e.route, "%s")
	command := &cobra.Command{Use: e.use, Short: e.short, Args: takes(arguments, arguments)}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		var body any
		if e.body != nil {
			body = e.body()
		}
		var answer T
		if err := c.do(ctx, e.method, pathf(e.route, args...), body, &answer); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(answer)
		}
		e.show(answer)
		return nil
	})
}

// deleteCommand deletes the one thing of a kind that its argument names.
func (a *app) deleteCommand(kind, short string) *cobra.Command {
	command := &cobra.Command{Use: "delete NAME", Short: short, Args: takes(1, 1)}
	return a.administer(command, func(ctx context.Context, c *client, args []string) error {
		route, what := pathf("/v1/"+kind+"s/%s", args[0]), "the "+kind+" "+args[0]
		if version := command.Flags().Lookup("version"); version != nil && version.Changed {
			route, what = pathf(versionRoute, args[0], version.Value.String()), "version "+version.Value.String()+" of "+args[0]
		}
		if err := c.do(ctx, http.MethodDelete, route, nil, nil); err != nil {
			return err
		}
		fmt.Printf("Deleted %s.\n", what)
		return nil
	})
}

func (a *app) toolsetsCommand() *cobra.Command {
	var approve *cobra.Command
	var live int
	approve = exchange[registry.Version]{"approve NAME VERSION", "Put a pending version live", http.MethodPost, versionRoute + "/approve", func() any {
		if approve.Flags().Changed("live") {
			return rest.Comparison{Live: &live}
		}
		return nil
	}, printState}.command(a)
	approve.Flags().IntVar(&live, "live", 0, "approve only while `VERSION`, which you compared it with, is live; 0 for none")

	var rejection rest.Rejection
	reject := exchange[registry.Version]{
		"reject NAME VERSION", "Turn down a pending version", http.MethodPost, versionRoute + "/reject", func() any { return rejection }, printState,
	}.command(a)
	reject.Flags().StringVar(&rejection.Reason, "reason", "", "tell its author why, in `TEXT`")

	var target rest.Rollback
	rollback := exchange[registry.Version]{
		"rollback NAME", "Go back to the version that was live before", http.MethodPost, toolsetRoute + "/rollback", func() any { return target }, printState,
	}.command(a)
	rollback.Flags().IntVar(&target.Version, "to", 0, "go to `VERSION`, which must have been live")

	remove := a.deleteCommand("toolset", "Delete a toolset or stored function, with all its versions")
	remove.Flags().Int("version", 0, "delete only `VERSION`, which must not be live")

	const get, post = http.MethodGet, http.MethodPost
	group := &cobra.Command{Use: "toolsets", Short: "Review and manage the registry's toolsets"}
	group.AddCommand(
		exchange[rest.Toolsets]{"list", "List the toolsets and stored functions", get, "/v1/toolsets", nil, printToolsets}.command(a),
		exchange[registry.Toolset]{"show NAME", "Show a toolset's versions", get, toolsetRoute, nil, printVersions}.command(a),
		exchange[rest.VersionSource]{"source NAME VERSION", "Print a version's files", get, versionRoute, nil, printSource}.command(a),
		exchange[registry.Changes]{"changes NAME VERSION", "Compare a version with the live one", get, versionRoute + "/changes", nil, printChanges}.command(a),
		exchange[registry.Toolset]{"disable NAME", "Stop serving a toolset", post, toolsetRoute + "/disable", nil, printServed}.command(a),
		exchange[registry.Toolset]{"enable NAME", "Serve a disabled toolset again", post, toolsetRoute + "/enable", nil, printServed}.command(a),
		approve, reject, rollback, remove,
	)
	group.AddCommand(a.reviewReplayCommands()...)
	return group
}

func printState(v registry.Version) {
	fmt.Printf("Version %d of %s is %s.\n", v.Number, printable(v.Toolset), printable(string(v.State)))
}

func printServed(t registry.Toolset) {
	state := "enabled"
	if t.Disabled {
		state = "disabled"
	}
	fmt.Printf("%s is %s.\n", printable(t.Name), state)
}

func printToolsets(listing rest.Toolsets) {
	var rows [][]string
	for _, t := range listing.Toolsets {
		live := ""
		if t.Live != 0 {
			live = strconv.Itoa(t.Live)
		}
		if t.Disabled {
			live += " (disabled)"
		}
		pending := strings.Trim(fmt.Sprint(t.Pending), "[]")
		rows = append(rows, []string{t.Name, live, pending, strings.Join(t.Namespaces, ", "), strings.Join(t.Tools, ", ")})
	}
	printRows("NAME LIVE PENDING NAMESPACES TOOLS", rows)
}

func printVersions(t registry.Toolset) {
	if t.Disabled {
		printServed(t)
	}
	var rows [][]string
	for _, v := range t.Versions {
		rows = append(rows, []string{strconv.Itoa(v.Number), string(v.State), timestamp(v.Created), v.Author, v.Reviewer, v.Reason, v.Commit[:min(len(v.Commit), 12)], v.Subject()})
	}
	printRows("VERSION STATE SUBMITTED AUTHOR REVIEWER REASON COMMIT MESSAGE", rows)
	for _, b := range t.Rollbacks {
		fmt.Printf("%s: %s rolled back from version %d to %d.\n", timestamp(b.Time), oneLine(b.User), b.From, b.To)
	}
}

func printSource(source rest.VersionSource) {
	for _, file := range slices.Sorted(maps.Keys(source.Files)) {
		fmt.Println(printable("==> " + file + " <==\n" + strings.TrimSuffix(source.Files[file], "\n")))
	}
}

func printFindings(changes registry.Changes) {
	for _, finding := range changes.Findings {
		mark := " "
		if finding.Attention {
			mark = "!"
		}
		fmt.Println(mark, oneLine(finding.Message))
	}
}

func printChanges(changes registry.Changes) {
	for _, warning := range changes.Warnings {
		warn(printable(warning))
	}
	if changes.Against == 0 {
		fmt.Println("No version is live.")
	} else {
		fmt.Printf("Compared with version %d, which is live:\n", changes.Against)
	}
	printFindings(changes)
	if changes.Diff == "" {
		fmt.Println("The source is the same.")
	}
	fmt.Print(printable(changes.Diff))
}

// printRows prints a table, whose headings are single words.
func printRows(headings string, rows [][]string) {
	table := newTable()
	fmt.Fprintln(table, strings.ReplaceAll(headings, " ", "\t"))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
}

// oneLine keeps what an author wrote from passing for a line of the output.
func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }
