package registry

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/sandbox/jslib/traits"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

const (
	maxNamespaces = 100
	maxMessage    = 16 << 10
	maxCommit     = 128
	// rowBytes is what any row counts for in the storage quota, beside its content.
	rowBytes = 256
)

// A Submission is the source of a new version.
type Submission struct {
	Files upload.Files
	// Namespaces is nil for those of a Twinit descriptor or, without one, those that the toolset has.
	// An empty list opens the toolset to the whole tenant.
	Namespaces []string
	Note
	// Basis may be nil.
	Basis *Basis

	function bool
}

// A Note is what an author tells the reviewers of a version. Nothing checks that it is true.
type Note struct {
	Message string `json:"message,omitempty" doc:"What has changed, and why."`
	Commit  string `json:"commit,omitempty" doc:"The commit that the author says the source is from."`
}

// Subject is the first line of the message.
func (n Note) Subject() string {
	subject, _, _ := strings.Cut(strings.TrimSpace(n.Message), "\n")
	return subject
}

func (n Note) checkNote() error {
	if len(n.Message) > maxMessage || !utf8.ValidString(n.Message) || strings.ContainsRune(n.Message, 0) {
		return tool.Errorf(tool.InvalidInput, "message: expected text of at most %d KB", maxMessage>>10)
	}
	if len(n.Commit) > maxCommit || strings.ContainsFunc(n.Commit, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return tool.Errorf(tool.InvalidInput, "commit: expected the id of a commit, in at most %d ASCII characters with no spaces, not %.80q", maxCommit, n.Commit)
	}
	return nil
}

// A Basis is what an author took the toolset to be. A submission fails where that is not so, and replaces nothing unseen.
type Basis struct {
	// New says that the name is free. Otherwise Live is the live version, or 0 for none.
	New  bool
	Live int
}

func (b *Basis) check(t Toolset) error {
	switch {
	case b == nil:
	case b.New && t.latest > 0:
		return tool.Errorf(tool.Conflict, "the name %s is taken, and nothing was changed. Choose another name, or make a new version of %[1]s from its page under Review", t.Name)
	case b.Live != t.Live:
		return tool.Errorf(tool.Conflict, "you began while %s of %s was live, and now %s is. Nothing was changed. Reload the page to see what this would replace",
			versionName(b.Live), t.Name, versionName(t.Live))
	}
	return nil
}

// Submitted is the version that has a submission, and how it differs from the one that was live when that came.
type Submitted struct {
	Version
	Existing bool     `json:"existing,omitempty" doc:"No version was made, because this one was live or pending with the same content."`
	Changes  Changes  `json:"changes"`
	Warnings []string `json:"warnings,omitempty"`
}

// A Function is an Octopus function: a script with a top-level function execute(input).
type Function struct {
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
	Code        string          `json:"code"`
	// Namespaces is as in a [Submission].
	Namespaces []string `json:"namespaces,omitzero" required:"false"`
	Note
	Basis *Basis `json:"-"`
}

// PutFunction submits a version of a stored function: a toolset of that one tool, with no grants.
func (r *Registry) PutFunction(ctx context.Context, name string, function Function) (Submitted, error) {
	if _, err := authorise(ctx, tool.RoleDeveloper, "submit a function"); err != nil {
		return Submitted{}, err
	}
	if tool.ListedName(name) != name || strings.HasPrefix(name, "_") {
		return Submitted{}, tool.Errorf(tool.InvalidInput, "name: expected a letter, then up to 63 letters, digits, _ and -, not %.80q", name)
	}
	descriptor, err := json.MarshalIndent(struct {
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema,omitempty"`
	}{function.Description, function.InputSchema}, "", "  ")
	if err != nil {
		return Submitted{}, tool.Errorf(tool.InvalidInput, "inputSchema: %v", err)
	}
	files := upload.Files{"tools/" + name + ".js": []byte(function.Code), "tools/" + name + ".json": append(descriptor, '\n')}
	return r.Submit(ctx, name, Submission{Files: files, Namespaces: function.Namespaces, Note: function.Note, Basis: function.Basis, function: true})
}

// Submit checks source and stores it as the toolset's next version, unless the same is live or pending already.
// A manager's goes live at once, unless the tenant requires a second person. When it fails, nothing has changed.
func (r *Registry) Submit(ctx context.Context, name string, submission Submission) (Submitted, error) {
	caller, err := authorise(ctx, tool.RoleDeveloper, "submit a version")
	if err != nil {
		return Submitted{}, err
	}
	if err := access.CheckName("the toolset's name", name); err != nil {
		return Submitted{}, err
	}
	if err := checkNamespaces(caller, submission.Namespaces); err != nil {
		return Submitted{}, err
	}
	if err := submission.checkNote(); err != nil {
		return Submitted{}, err
	}
	checked, err := r.options.Uploads.Check(ctx, submission.Files)
	if err == nil {
		err = r.askRemotes(ctx, caller, checked)
	}
	if err != nil {
		return Submitted{}, err
	}
	next := content{files: submission.Files, summary: checked.Summary}
	if submission.function && (len(next.summary.Tools) != 1 || !traits.Of(next.summary.Tools[0].Style).StoredFunction) {
		return Submitted{}, tool.Errorf(tool.InvalidInput, "code: expected a top-level function execute(input), and no exports")
	}
	if err := checkDescriptors(next); err != nil {
		return Submitted{}, err
	}
	var live content
	var submitted Submitted
	err = r.edit(ctx, topicTools, func(e edit) error {
		t, err := e.toolsetFor(ctx, name, submission.function)
		if err != nil {
			return err
		}
		if err := submission.Basis.check(t); err != nil {
			return err
		}
		if live, err = readLiveContent(ctx, e.Tx, caller, t); err != nil {
			return err
		}
		next.Version = Version{id: rand.Text(), Toolset: name, Number: t.latest + 1, State: Pending, Author: caller.User, Created: now(), Note: submission.Note}
		next.Tools = slices.Sorted(maps.Keys(toolsByName(next.summary)))
		if next.Namespaces, err = chooseNamespaces(caller, submission.Namespaces, next.summary.Namespaces, t.Namespaces); err != nil {
			return err
		}
		if submitted, err = e.addUnlessRepeated(ctx, t, next, checked.Lock, submission.function); err != nil || submitted.State == Live {
			return err
		}
		if caller.Role.AtLeast(tool.RoleManager) && !e.tenant.SecondApprover {
			return r.approve(ctx, e, t, &submitted.Version)
		}
		return r.checkNames(ctx, e, name, next.Tools)
	})
	if err != nil {
		return Submitted{}, err
	}
	submitted.Changes = compare(live, next)
	return submitted, nil
}

// toolsetFor returns the toolset that a submission adds to, which may be new.
func (e edit) toolsetFor(ctx context.Context, name string, function bool) (Toolset, error) {
	t, found, err := store.One(ctx, e.Tx, queries.Get("toolsets", "toolset_named"), toolsetFields, e.caller.Tenant, name)
	switch {
	case err != nil || !found:
		return Toolset{Name: name}, err
	case !core.Visible(t.Namespaces, e.caller):
		return t, tool.Errorf(tool.Denied, "%s may not publish under the name %s. Choose another name", e.caller.User, name)
	case t.Function && !function:
		return t, tool.Errorf(tool.Conflict, "%s is a stored function. Change it with PUT /v1/functions/%[1]s, or choose another name", name)
	case !t.Function && function:
		return t, tool.Errorf(tool.Conflict, "%s is a toolset, and not a stored function. Choose another name", name)
	}
	return t, nil
}

// checkDescriptors refuses descriptors that differ in their namespaces. A toolset has one set for all its tools,
// so each would be served to the callers of the others.
func checkDescriptors(c content) error {
	for _, t := range c.summary.Tools {
		var descriptor struct {
			Namespaces []string `json:"_namespaces"`
		}
		file := strings.TrimSuffix(t.File, path.Ext(t.File)) + ".json"
		_ = json.Unmarshal(bytes.TrimPrefix(c.files[file], []byte("\uFEFF")), &descriptor) // Most tools have none.
		if own := sortedSet(descriptor.Namespaces); traits.Of(t.Style).ClassDescriptor && len(own) > 0 && !slices.Equal(own, sortedSet(c.summary.Namespaces)) {
			return tool.Errorf(tool.InvalidInput, "%s names the namespaces %q, and another descriptor names others. "+
				"A toolset's tools share their namespaces, so submit these tools as separate toolsets", file, own)
		}
	}
	return nil
}

// chooseNamespaces never opens a toolset to more callers because something was left out.
func chooseNamespaces(caller tool.Caller, given, described, current []string) ([]string, error) {
	chosen := current
	if given != nil {
		chosen = given
	}
	if len(described) > 0 {
		if len(given) > 0 && !slices.Equal(sortedSet(given), sortedSet(described)) {
			return nil, tool.Errorf(tool.InvalidInput,
				"namespaces: the request gives %q and the descriptor %q. Make them agree, or leave one out", given, described)
		}
		chosen = described
	}
	return sortedSet(chosen), checkNamespaces(caller, chosen)
}

func checkNamespaces(caller tool.Caller, namespaces []string) error {
	if len(namespaces) > maxNamespaces {
		return tool.Errorf(tool.InvalidInput, "namespaces: may have at most %d entries", maxNamespaces)
	}
	for _, name := range namespaces {
		if err := access.CheckName("namespaces", name); err != nil {
			return err
		}
		if !core.Visible([]string{name}, caller) {
			return tool.Errorf(tool.Denied, "%s is not in the namespace %s, and so may not publish into it", caller.User, name)
		}
	}
	return nil
}

func (e edit) addVersion(ctx context.Context, v content, lock []byte, function bool) error {
	summary, err := json.Marshal(v.summary)
	if err != nil {
		return err
	}
	size := rowBytes + len(summary) + len(lock) + len(v.Message) + len(v.Commit)
	var files []any
	for name, data := range v.files {
		files = append(files, v.id, name, append([]byte{}, data...))
		size += rowBytes + len(name) + len(data)
	}
	if _, err := e.Exec(ctx, queries.Get("count_version"), e.caller.Tenant, v.Toolset, store.JSON(v.Namespaces), function); err != nil {
		return err
	}
	err = e.store(ctx, "add_version", v.id, e.caller.Tenant, v.Toolset, v.Number, store.JSON(v.Namespaces),
		v.Author, v.Created, size, store.JSON(v.Tools), string(summary), append([]byte{}, lock...), store.JSON(e.caller.IssuedBy), v.Message, v.Commit)
	if err != nil {
		return err
	}
	if err := e.Insert(ctx, queries.Get("add_files"), 3, files); err != nil {
		return err
	}
	return e.record(ctx, "version.submit", v.Toolset, map[string]any{"version": v.Number, "tools": v.Tools, "namespaces": v.Namespaces})
}

// sortedSet returns a sorted copy without repeats, which is never nil.
func sortedSet(values []string) []string {
	set := append([]string{}, values...)
	slices.Sort(set)
	return slices.Compact(set)
}
