package console

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/source/registry"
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

// An event is a version or a rollback, in a toolset's history.
type event struct {
	Version  *registry.Version
	Rollback *registry.RolledBack
	time     time.Time
}

func historyOf(t registry.Toolset) (events []event) {
	for _, v := range t.Versions {
		events = append(events, event{Version: &v, time: v.Created})
	}
	for _, b := range t.Rollbacks {
		events = append(events, event{Rollback: &b, time: b.Time})
	}
	slices.SortStableFunc(events, func(a, b event) int { return b.time.Compare(a.time) })
	return events
}

func (c *console) toolsetPage(w http.ResponseWriter, r *http.Request) error {
	toolset, err := c.Registry.Toolset(r.Context(), r.PathValue("name"))
	if err != nil {
		return showGone(w, r, err)
	}
	v := view{"Title": toolset.Name, "Address": toolsetAddress(toolset.Name), "Toolset": toolset, "History": historyOf(toolset)}
	if err := c.addRecordings(r.Context(), toolset.Name, v); err != nil {
		return err
	}
	return show(w, r, "toolset", v)
}

// showGone answers for what is not found with the live parts of its page, emptied, so that a page which is still open learns of it.
func showGone(w http.ResponseWriter, r *http.Request, err error) error {
	if failure := tool.AsError(err); failure.Code == tool.NotFound {
		return respond(w, r, http.StatusNotFound, "review-gone", view{"Title": "Not Found", "Message": failure.Message})
	}
	return err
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
	ctx := r.Context()
	name, number, err := versionIn(r)
	if err != nil {
		return err
	}
	version, files, err := c.Registry.Source(ctx, name, number)
	if err != nil {
		return showGone(w, r, err)
	}
	toolset, err := c.Registry.Toolset(ctx, name)
	if err != nil {
		return err
	}
	changes, err := c.Registry.Changes(ctx, name, number)
	if err != nil {
		return err
	}
	var sources []sourceFile
	for _, path := range slices.Sorted(maps.Keys(files)) {
		sources = append(sources, sourceFile{path, string(files[path])})
	}
	v := view{
		"Title": fmt.Sprint(name, " version ", number), "Address": versionAddress(version), "Toolset": toolset, "Version": version, "Files": sources,
		"Changes": changes, "Findings": groupFindings(changes.Findings), "Changed": changedFiles(changes.Diff, files), "Same": r.Form.Has("same"),
	}
	if err := c.addRecordings(ctx, name, v); err != nil {
		return err
	}
	return show(w, r, "version", v)
}

// A findingGroup has the findings of one kind. Those that need attention are never folded away.
type findingGroup struct {
	Kind          string
	Attention     bool
	Shown, Folded []string
}

func groupFindings(findings []registry.Finding) (groups []findingGroup) {
	const mostShown = 5
	for _, f := range findings {
		i := slices.IndexFunc(groups, func(g findingGroup) bool { return g.Kind == f.Kind && g.Attention == f.Attention })
		if i < 0 {
			i, groups = len(groups), append(groups, findingGroup{Kind: f.Kind, Attention: f.Attention})
		}
		if g := &groups[i]; g.Attention || len(g.Shown) < mostShown {
			g.Shown = append(g.Shown, f.Message)
		} else {
			g.Folded = append(g.Folded, f.Message)
		}
	}
	return groups
}

func (c *console) decide(w http.ResponseWriter, r *http.Request) error {
	name, number, err := versionIn(r)
	if err != nil {
		return err
	}
	var compared *int
	if live, err := strconv.Atoi(word(r, "live")); err == nil {
		compared = &live
	}
	if err := c.checkSeen(r, name, number, compared); err != nil {
		return err
	}
	switch ctx := r.Context(); r.PathValue("action") {
	case "approve":
		_, err = c.Registry.Approve(ctx, name, number, compared)
	case "reject":
		_, err = c.Registry.Reject(ctx, name, number, strings.TrimSpace(field(r, "reason")))
	case "rollback":
		_, err = c.Registry.Rollback(ctx, name, number)
	default:
		err = noPage(w, r)
	}
	return goTo(w, toolsetAddress(name), err)
}

// checkSeen refuses a decision from a page that showed something else than is true now.
func (c *console) checkSeen(r *http.Request, name string, number int, live *int) error {
	toolset, err := c.Registry.Toolset(r.Context(), name)
	if err != nil {
		return err
	}
	// A toolset that is deleted and made again has the same numbers.
	other := slices.ContainsFunc(toolset.Versions, func(v registry.Version) bool {
		return v.Number == number && r.Form.Has("created") && word(r, "created") != strconv.FormatInt(v.Created.UnixMicro(), 10)
	})
	if other || r.PathValue("action") == "rollback" && live != nil && *live != toolset.Live {
		return tool.Errorf(tool.Conflict, "%s has changed since you opened this page, so nothing was done. Look at it again", name)
	}
	return nil
}
