package knowledge_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

type files = map[string]string

type library struct {
	*knowledge.Library
	t *testing.T
}

func open(t *testing.T, location string, watch bool) library {
	l, err := knowledge.New(t.Context(), knowledge.Options{DB: storetest.Open(t, location), Watch: watch, Log: slog.New(slog.DiscardHandler)})
	storetest.Must(t, err)
	t.Cleanup(l.Close)
	return library{l, t}
}

func (l library) add(ctx context.Context, content files, namespaces ...string) {
	l.t.Helper()
	_, err := l.Add(ctx, content, namespaces)
	storetest.Must(l.t, err)
}

// best names the first hit, or is empty.
func (l library) best(ctx context.Context, question string) string {
	l.t.Helper()
	found, err := l.Search(ctx, question, 0)
	storetest.Must(l.t, err)
	if len(found.Hits) == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d %s", found.Hits[0].File, found.Hits[0].Line, found.Hits[0].Heading)
}

func (l library) names(ctx context.Context) string {
	l.t.Helper()
	documents, err := l.List(ctx)
	storetest.Must(l.t, err)
	var names []string
	for _, d := range documents {
		names = append(names, d.File)
	}
	return strings.Join(names, " ")
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func as(t *testing.T, tenant string, role tool.Role, namespaces ...string) context.Context {
	return tool.WithCaller(t.Context(), tool.Caller{Tenant: tenant, User: "u", Role: role, Namespaces: namespaces})
}

func TestSearch(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		l := open(t, location, false)
		l.add(t.Context(), files{
			"pay.md":    "\uFEFF---\r\ntitle: Pay\r\ntags: [ledger]\r\n---\r\n# Payments\r\n\r\n## Refunds ##\r\n\r\nAn order is refunded in five days.\r\n```sh\r\n# a comment\r\nreconcile\r\n```\r\n",
			"svc.mdx":   "import Graph from './graph';\n\n<Tabs>\n## Owners {#owners}\nThe OrderService and its HTTPClient belong to the café.\n</Tabs>",
			"notes.txt": "Outages\n=======\nWhen the broker is down, an order waits.\n\nOther\n-----\n注文を確認する",
			"long.md":   "# Long\n" + strings.Repeat("An order is an order.\n\n", 200) + "needle",
		})
		for question, want := range map[string]string{
			"How long does refunding an order take?": "pay.md:9 Payments > Refunds",
			"reconcile":                              "pay.md:9 Payments > Refunds",
			"ledger":                                 "pay.md:1 Pay",
			"who owns the order service?":            "svc.mdx:5 Owners",
			"orderservice":                           "svc.mdx:5 Owners",
			"http client":                            "svc.mdx:5 Owners",
			"CAFE":                                   "svc.mdx:5 Owners",
			"graph":                                  "",
			"down":                                   "notes.txt:3 Outages",
			"確認":                                     "notes.txt:7 Outages > Other",
			"needle":                                 "long.md:314 Long",
			`broker" NOT "broker`:                    "notes.txt:3 Outages",
			`!broker & ') ; DROP TABLE passages --`:  "notes.txt:3 Outages",
			"body_words: brok* NEAR( \x00 \xff":      "",
			`"*()`:                                   "",
		} {
			equal(t, question, l.best(t.Context(), question), want)
		}
	})
}

func TestARareWordWinsAmongManyDocuments(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		l, content := open(t, location, false), files{"z.md": "The service has a canary.", "y.md": "Deploy a service.\n\nDeploy the service."}
		for i := range 1200 {
			content[fmt.Sprintf("%d.md", i)] = "To deploy the service, wait for the tests and then press the button."
		}
		content["x.md"] = "# Buttons\nThey are round."
		l.add(t.Context(), content)
		equal(t, "one common word", l.best(t.Context(), "button"), "x.md:2 Buttons")
		equal(t, "rare", l.best(t.Context(), "deploy a canary service"), "z.md:1 z")
		equal(t, "common", l.best(t.Context(), "deploy a service"), "y.md:1 y")
	})
}

func TestTenantsAndNamespaces(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		l, replica := open(t, location, false), open(t, location, false)
		manager, member, outsider := as(t, "acme", tool.RoleManager), as(t, "acme", "", "hr"), as(t, "acme", "", "it")
		equal(t, "at first", replica.names(member), "")
		l.add(manager, files{"pay.md": "salaries"}, "hr", "board")
		storetest.Eventually(t, "the replica has it", func() bool { return replica.names(member) == "pay.md" })
		for _, ctx := range []context.Context{outsider, as(t, "other", tool.RoleManager, "hr")} {
			has, _ := l.Has(ctx)
			_, err := l.Read(ctx, "pay.md")
			if has || err == nil || l.best(ctx, "salaries") != "" || l.names(ctx) != "" || l.Delete(ctx, "pay.md") == nil {
				t.Errorf("%+v reaches the document", tool.CallerFrom(ctx))
			}
		}
		if _, err := l.Add(member, files{"a.md": "a"}, nil); err == nil {
			t.Error("a caller added a document")
		}
		l.add(manager, files{"pay.md": "wages"})
		equal(t, "replaced", l.best(member, "salaries"), "")
		equal(t, "opened", l.best(outsider, "wages"), "pay.md:1 pay")
		storetest.Must(t, l.Delete(manager, "pay.md"))
		equal(t, "deleted", l.names(manager), "")
	})
}

func TestUploadsKeepToTheStorageQuota(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		l, operator := open(t, location, false), as(t, tool.DefaultTenant, tool.RoleOperator)
		control, err := access.New(operator, storetest.Open(t, location), access.Options{})
		storetest.Must(t, err)
		defer control.Close()
		l.add(operator, files{"long.md": strings.Repeat("word ", 100)})
		storetest.Must(t, control.SetQuotas(operator, "", access.Quotas{StorageBytes: 100}))
		if _, err := l.Add(operator, files{"more.md": "more"}, nil); err == nil || !strings.Contains(err.Error(), "storage quota of 100") {
			t.Errorf("got %v", err)
		}
		l.add(operator, files{"long.md": strings.Repeat("word ", 50)})
		l.add(as(t, "other", tool.RoleManager), files{"more.md": strings.Repeat("word ", 100)})
		equal(t, "documents", l.names(operator), "long.md")
	})
}

func TestABadUploadAddsNothing(t *testing.T) {
	l := open(t, storetest.SQLite(t), false)
	for _, test := range []struct{ file, text, want string }{
		{"../a.md", "a", "cannot name a document"},
		{"a.pdf", "a", "ends in .md"},
		{"a.md", "\x89PNG\x00", "not UTF-8"},
		{"a.md", strings.Repeat("a", knowledge.MaxBytes+1), "4MB"},
		{"a.md", "---\nid: a\nb: c: d\n---\n", "a.md: the front matter is not valid: line 3"},
	} {
		if _, err := l.Add(t.Context(), files{"good.md": "good", test.file: test.text}, nil); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
	equal(t, "documents", l.names(t.Context()), "")
}

func TestSearchAfterARestore(t *testing.T) {
	from := storetest.SQLite(t)
	open(t, from, false).add(t.Context(), files{"a.md": "# A\nheron"})
	var archive bytes.Buffer
	storetest.Must(t, storetest.Open(t, from).Backup(t.Context(), &archive))
	storetest.Both(t, func(t *testing.T, location string) {
		storetest.Must(t, store.Restore(t.Context(), location, bytes.NewReader(archive.Bytes())))
		equal(t, "restored", open(t, location, false).best(t.Context(), "herons"), "a.md:2 A")
	})
}

func TestFolderFollowsItsFiles(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		dir, l := t.TempDir(), open(t, location, true)
		l.Configure(knowledge.Settings{Dir: dir, Docs: []string{"site/docs"}})
		file := filepath.Join(dir, "site/docs/deep/a.md")
		storetest.Must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		for _, word := range []string{"heron", "pelican"} {
			storetest.Must(t, os.WriteFile(file, []byte(word), 0o644))
			storetest.Eventually(t, word+" is found", func() bool { return l.best(t.Context(), word) != "" })
		}
		equal(t, "the old text", l.best(t.Context(), "heron"), "")
		equal(t, "another tenant", l.names(as(t, "acme", tool.RoleManager)), "")
		equal(t, "a process without the setting", open(t, location, false).names(t.Context()), "")
		storetest.Must(t, os.Rename(filepath.Dir(file), filepath.Join(dir, "gone")))
		storetest.Eventually(t, "it has gone", func() bool {
			has, _ := l.Has(t.Context())
			return !has && l.names(t.Context()) == ""
		})
	})
}

func TestFolderKeepsToTheProject(t *testing.T) {
	outside := testenv.Project(t, files{"far.md": "far"})
	dir := testenv.Project(t, files{
		"docs/a.md": "a", "docs/.env.md": "key", "docs/node_modules/b.md": "b", "docs/broken.md": "---\na: b: c\n---\nkept", "docs/binary.txt": "\x00",
		"docs/keys.txt": "key", ".npmrc": "key", ".toolrack/c.md": "c", "guides/d.md": "d", "guides/e.txt": "e",
	})
	for link, target := range (files{
		"docs/out": outside, "docs/out.md": outside + "/far.md", "docs/npm.md": "../.npmrc", "docs/loop": ".", "docs/near.md": "../guides/d.md", ".env": "docs/keys.txt",
	}) {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip("links cannot be made:", err)
		}
	}
	l := open(t, storetest.SQLite(t), false)
	l.Configure(knowledge.Settings{Dir: dir, Docs: []string{"docs", ".toolrack", "guides/*.md"}})
	equal(t, "documents", l.names(t.Context()), "docs/a.md docs/broken.md docs/near.md guides/d.md")
	problems := fmt.Sprint(l.Problems())
	for _, want := range []string{"out.md: it is left out", "npm.md: it is left out", "broken.md: the front matter", "binary.txt: it is not UTF-8"} {
		if !strings.Contains(problems, want) {
			t.Errorf("no %q in %s", want, problems)
		}
	}
}

func TestHybridSearch(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		var down atomic.Bool
		var embedded atomic.Int64
		// This model knows one thing: whether a text is about cats.
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct{ Input []string }
			if json.NewDecoder(r.Body).Decode(&request) != nil || down.Load() || r.Header.Get("Authorization") != "Bearer sesame" {
				http.Error(w, "is sesame right?", http.StatusServiceUnavailable)
				return
			}
			var data []any
			for i, text := range request.Input {
				embedded.Add(1)
				data = append(data, map[string]any{"index": i, "embedding": []int{1, 5 * (strings.Count(text, "kitten") + strings.Count(text, "feline"))}})
			}
			storetest.Must(t, json.NewEncoder(w).Encode(map[string]any{"data": data}))
		}))
		defer server.Close()
		l := open(t, location, false)
		l.Configure(knowledge.Settings{Model: knowledge.Model{Name: "m", BaseURL: server.URL, Key: "sesame"}})
		l.add(t.Context(), files{"a.md": "a lorry"})
		l.add(t.Context(), files{"b.md": "a kitten"}, "pets")
		equal(t, "by meaning", l.best(t.Context(), "feline"), "b.md:1 b")
		equal(t, "outside the namespace", l.best(as(t, tool.DefaultTenant, ""), "feline"), "a.md:1 a")
		equal(t, "two passages and two questions", fmt.Sprint(embedded.Load()), "4")

		down.Store(true)
		l.add(t.Context(), files{"b.md": "a barge", "c.md": "one kitten"})
		found, err := l.Search(t.Context(), "kitten", 0)
		storetest.Must(t, err)
		equal(t, "while it is down", fmt.Sprint(len(found.Hits), found.Mode, found.Notice),
			"1textthe embedding model answered 503 Service Unavailable, so these hits are from full-text search alone")
		down.Store(false)
		equal(t, "when it is back", l.best(t.Context(), "feline"), "c.md:1 c")
	})
}
