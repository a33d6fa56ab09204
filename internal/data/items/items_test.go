//go:build unix

package items

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

func onBoth(t *testing.T, test func(t *testing.T, s *Store)) {
	storetest.Both(t, func(t *testing.T, location string) { test(t, New(storetest.Open(t, location))) })
}

func load(ctx context.Context, s *Store, target Target, text string) error {
	_, err := s.Import(ctx, target, strings.NewReader(text), ImportOptions{Format: JSON, Replace: true})
	return err
}

// found gives the items that a query finds, one after another, or its error.
func found(ctx context.Context, s *Store, target Target, query string) string {
	var q Query
	if err := json.Unmarshal([]byte(query), &q); err != nil {
		return err.Error()
	}
	page, err := s.Find(ctx, target, q)
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, item := range page.Items {
		text.Write(item)
	}
	return text.String()
}

// expect takes a want that ends in … for the start of a longer text.
func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	start, open := strings.CutSuffix(want, "…")
	if text := fmt.Sprint(got); text != want && (!open || !strings.HasPrefix(text, start)) {
		t.Errorf("%s:\n got %.400s\nwant %s", what, text, want)
	}
}

func rowCount(t *testing.T, s *Store, table string) int {
	count, _, err := store.One(t.Context(), s.db, store.SQL("SELECT count(*) FROM "+table), store.Column[int])
	storetest.Must(t, err)
	return count
}

func numbered(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, `{"_id":%d,"n":%[1]d}`+"\n", i)
	}
	return text.String()
}

func TestFilters(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		storetest.Must(t, load(t.Context(), s, things, `[{"_id":1,"a":5}, {"_id":2,"a":"5"}, {"_id":3,"a":null}, {"_id":4}, {"_id":5,"a":[1,9]},
			{"_id":6,"a":[{"b":1,"c":2},{"b":2}]}, {"_id":7,"a":"Élan"}, {"_id":8,"a":{"b":1,"c":2}}, {"_id":9,"x\") || ('":1}]`))
		for filter, want := range map[string]string{
			`{"a":5.0}`:                              "1",
			`{"a":{"$gt":2}}`:                        "15",
			`{"a":{"$gt":2,"$lt":4}}`:                "5",
			`{"a":{"$elemMatch":{"$gt":2,"$lt":4}}}`: "",
			`{"a":null}`:                             "349",
			`{"a":{"$exists":false}}`:                "49",
			`{"a":{"$nin":[null,9,5]}}`:              "2678",
			`{"a.b":2,"a.c":2}`:                      "6",
			`{"a":{"$elemMatch":{"b":2,"c":2}}}`:     "",
			`{"a":{"b":1,"c":2}}`:                    "68",
			`{"a":{"c":2,"b":1}}`:                    "",
			`{"a.1":9}`:                              "5",
			`{"a":{"$size":2}}`:                      "56",
			`{"a":{"$regex":"^éL","$options":"i"}}`:  "7",
			`{"a":{"$in":[{"$regex":"n$"},5]}}`:      "17",
			`{"x\") || ('":1}`:                       "9",
			`{"a":"' OR 1=1 --"}`:                    "",
			`{"a":{"$near":1}}`:                      "invalid_input: filter: a: unknown operator $near…",
			`{"$where":"1"}`:                         "invalid_input: filter: unknown operator $where…",
			`{"$or":[]}`:                             "invalid_input: filter: $or needs a list…",
			`{"a":{"$regex":"(?=x)"}}`:               "invalid_input: filter: a: $regex: …",
			`{"a":"\u0000"}`:                         "invalid_input: filter: the text…",
		} {
			got := found(t.Context(), s, things, `{"project":{"_id":1},"filter":`+filter+`}`)
			expect(t, filter, strings.NewReplacer(`{"_id":`, "", "}", "").Replace(got), want)
		}
		expect(t, "sorted", found(t.Context(), s, things, `{"sort":{"a":-1},"project":{"a.b":1},"offset":1,"limit":2}`), `{"_id":8,"a":{"b":1}}{"_id":7}`)
	})
}

func TestChanges(t *testing.T) {
	const one, two = `{"_id":1,"n":1,"tags":["a"]}`, `{"_id":2,"n":2}`
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		storetest.Must(t, load(ctx, s, things, one))
		storetest.Must(t, s.Index(ctx, things, "n"))
		for changes, want := range map[string]string{
			`{"filter":{"n":1},"update":{"$set":{"a.b":1,"tags.2":0},"$inc":{"n":6}}}`:  `{"_id":1,"n":7,"tags":["a",null,0],"a":{"b":1}}` + two,
			`{"filter":{},"update":{"$addToSet":{"tags":"a"},"$unset":{"x.y":1}}}`:      one + `{"_id":2,"n":2,"tags":["a"]}`,
			`{"filter":{},"one":true,"update":{"$push":{"tags":{"$each":["a","b"]}}}}`:  `{"_id":1,"n":1,"tags":["a","a","b"]}` + two,
			`{"filter":{"n":2},"replace":{"n":3}}`:                                      one + `{"_id":2,"n":3}`,
			`{"filter":{"_id":3},"update":{"$inc":{"n":1}},"upsert":true}`:              one + two + `{"_id":3,"n":1}`,
			`{"filter":{"n":{"$lt":2}},"delete":true},{"insert":[{"_id":1,"n":0}]}`:     two + `{"_id":1,"n":0}`,
			`{"filter":{},"delete":true,"one":true},{"insert":[{"_id":3},{"_id":2.0}]}`: "conflict: there is already an item with the _id 2.0",
			`{"filter":{},"update":{"$set":{"_id":1,"n":9}}}`:                           "invalid_input: an item's _id cannot change…",
			`{"filter":{},"update":{"n":9}}`:                                            "invalid_input: update: unknown operator n…",
			`{"filter":{},"update":{"$set":{"n.x":9}}}`:                                 "invalid_input: update: n.x: 1 cannot have the field x",
			`{"delete":true}`: "invalid_input: filter: expected an object…",
		} {
			storetest.Must(t, load(ctx, s, things, one+two))
			var list []Change
			storetest.Must(t, json.Unmarshal([]byte("["+changes+"]"), &list))
			if _, err := s.Write(ctx, things, list...); err != nil {
				expect(t, changes, err, want)
				want = one + two
			}
			expect(t, changes, found(ctx, s, things, `{"filter":{"n":{"$gte":0}}}`), want)
			all, err := s.List(ctx)
			storetest.Must(t, err)
			count := strings.Count(want, "_id")
			expect(t, changes, []any{all[0].Items, all[0].Bytes, rowCount(t, s, "item_keys")}, fmt.Sprint([]int{count, len(want), count}))
		}
	})
}

func TestCallersSeeTheirOwn(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		for _, namespace := range []string{"east", "west"} {
			storetest.Must(t, load(ctx, s, Target{Name: "things", Namespaces: []string{namespace}}, `{"_id":"`+namespace+`"}`))
		}
		all, err := s.List(ctx)
		storetest.Must(t, err)
		as := func(tenant string, namespaces ...string) context.Context {
			return tool.WithCaller(ctx, tool.Caller{Tenant: tenant, User: "deputy", Namespaces: namespaces})
		}
		east, west := as("default", "east"), Target{Name: "things", Namespaces: []string{"west"}}
		expect(t, "own", found(east, s, things, "{}"), `{"_id":"east"}`)
		expect(t, "by namespace", found(east, s, west, "{}"), "not_found…")
		expect(t, "by id", found(east, s, Target{ID: all[1].ID}, "{}"), "not_found…")
		expect(t, "no namespace", found(as("default"), s, things, "{}"), "not_found…")
		expect(t, "other tenant", found(as("other", "east"), s, Target{ID: all[0].ID}, "{}"), "not_found…")
		expect(t, "manager", found(ctx, s, west, "{}"), `{"_id":"west"}`)
		expect(t, "unclear", found(ctx, s, things, "{}"), `invalid_input: there is a collection "things" in each of east, west…`)

		add := Change{Insert: []json.RawMessage{[]byte("{}")}}
		_, err = s.Write(east, things, add)
		expect(t, "no permit", err, "denied…")
		west.Permit = func(string) error { return nil }
		_, err = s.Write(east, west, add)
		expect(t, "another's namespace", err, "denied: deputy is not in the namespace west")
		_, err = s.Write(east, Target{Name: "notes", Permit: west.Permit}, add)
		storetest.Must(t, err)
		expect(t, "made by a neighbour", found(as("default", "west"), s, Target{Name: "notes"}, "{}"), "not_found…")
	})
}

func TestImportIsHiddenUntilWhole(t *testing.T) {
	for ending, want := range map[string]string{"": "<nil>", "{oops\n": "invalid_input: line 2501: not valid JSON…", `{"_id":7}`: "conflict: line 2501: there is already…"} {
		onBoth(t, func(t *testing.T, s *Store) {
			ctx := t.Context()
			storetest.Must(t, load(ctx, s, things, numbered(0, 1)))
			storetest.Must(t, s.Index(ctx, things, "n"))
			file, feed := io.Pipe()
			done := make(chan error)
			go func() {
				_, err := s.Import(ctx, things, file, ImportOptions{Format: JSONLines})
				done <- err
			}()
			fmt.Fprint(feed, numbered(1, 2501))
			storetest.Eventually(t, "some items are written", func() bool {
				running, _ := s.Imports(ctx)
				return len(running) == 1 && running[0].Items == 2000
			})
			_, err := s.Write(ctx, things, Change{Insert: []json.RawMessage{[]byte(`{"_id":-1,"n":5}`)}})
			storetest.Must(t, err)
			expect(t, "meanwhile", found(ctx, s, things, `{"filter":{"n":5}}`), `{"_id":-1,"n":5}`)
			fmt.Fprint(feed, ending)
			feed.Close()
			expect(t, "import", <-done, want)
			rows, fives := 2, `{"_id":-1,"n":5}`
			if ending == "" {
				rows, fives = 2502, `{"_id":5,"n":5}`+fives
			}
			expect(t, "after", found(ctx, s, things, `{"filter":{"n":5}}`), fives)
			expect(t, "rows", []int{rowCount(t, s, "items"), rowCount(t, s, "item_keys")}, fmt.Sprint([]int{rows, rows}))
			storetest.Must(t, s.Drop(ctx, things))
			expect(t, "left", rowCount(t, s, "items")+rowCount(t, s, "item_keys")+rowCount(t, s, "item_collections"), "0")
		})
	}
}

func TestDeadImportIsClearedAway(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		storetest.Must(t, load(ctx, s, things, "[]"))
		dead := &importer{job: job{db: s.db}, id: newID(), target: things}
		storetest.Must(t, s.write(ctx, func(tx *store.Tx) error { return dead.begin(ctx, tx, false) }))
		storetest.Must(t, dead.add(ctx, 1, []byte(`{"_id":1}`)))
		storetest.Must(t, dead.flush(ctx))
		_, err := s.db.ExecUnsynced(ctx, store.SQL("UPDATE item_imports SET lease = 1"))
		storetest.Must(t, err)
		_, err = s.Write(ctx, things, Change{Insert: []json.RawMessage{[]byte(numbered(1, 2))}})
		storetest.Must(t, err)
		expect(t, "items", found(ctx, s, things, "{}"), `{"_id":1,"n":1}`)
		expect(t, "waking up", dead.flush(ctx), "conflict: the import was given up…")
	})
}

func TestQuota(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, Role: tool.RoleOperator})
		control, err := access.New(ctx, s.db, access.Options{})
		storetest.Must(t, err)
		defer control.Close()
		storetest.Must(t, control.SetQuotas(ctx, "", access.Quotas{StorageBytes: 160}))
		storetest.Must(t, load(ctx, s, things, numbered(0, 10)))
		expect(t, "replacing", load(ctx, s, things, numbered(0, 10)), "<nil>")
		expect(t, "importing", load(ctx, s, Target{Name: "more"}, numbered(0, 1)), "denied: this would take default past its storage quota…")
		_, err = s.Write(ctx, things, Change{Filter: []byte("{}"), Update: []byte(`{"$set":{"a":1}}`)})
		expect(t, "updating", err, "denied…")
	})
}

func TestBackup(t *testing.T) {
	ctx, from := t.Context(), New(storetest.Open(t, storetest.SQLite(t)))
	storetest.Must(t, load(ctx, from, things, numbered(0, 10)))
	storetest.Must(t, from.Index(ctx, things, "n"))
	var archive bytes.Buffer
	storetest.Must(t, from.db.Backup(ctx, &archive))
	storetest.Both(t, func(t *testing.T, location string) {
		storetest.Must(t, store.Restore(ctx, location, bytes.NewReader(archive.Bytes())))
		expect(t, "restored", found(ctx, New(storetest.Open(t, location)), things, `{"filter":{"n":3}}`), `{"_id":3,"n":3}`)
	})
}

func TestFiles(t *testing.T) {
	ctx, s := t.Context(), New(storetest.Open(t, storetest.SQLite(t)))
	const plain = `{"id":"007","n":1.5}{"id":"12","n":2}`
	for _, test := range []struct {
		format     Format
		file, want string
	}{
		{CSV, "id,n\n007,1.5\n12,2", plain},
		{CSV, "\ufeffid;n\r\n007;1,5\r\n;\r\n\r\n12;2\r\n", plain},
		{CSV, "Stock, by site\n\nid\tn\n007\t1.5\n12\t2\n", plain},
		{CSV, "Stock;;\nid;n;\n007;1,5;\n12;2;\n", plain},
		{CSV, "id,n\r007,1.5\r12,2\r", plain},
		{CSV, "n, id\n1.5E+03, 12E5\n", `{"n":1.5E+03,"id":"12E5"}`},
		{CSV, "sep=;\nid;n\n007;1,5\n12;2\n", plain},
		{CSV, "Stock\nid,n\n007,1.5\n", `{"id":"007","n":1.5}`},
		{CSV, "name\nHall, east\nCellar\n", `{"name":"Hall, east"}{"name":"Cellar"}`},
		{CSV, "a.b,a.c,No.,ok\n1,,1234567890123456,TRUE\n,,,false\n", `{"a":{"b":1},"No.":"1234567890123456","ok":true}{"ok":false}`},
		{CSV, "a;b\nx;1,234\n", `invalid_input: line 2: "1,234" in the column "b" may be a fraction or thousands…`},
		{CSV, "a,b\n\"1\n2\",3\n4,5,6\n", "invalid_input: line 4: cell 3…"},
		{CSV, "a,b\n1,2\n3\n", "invalid_input: line 3 has 1 cells…"},
		{CSV, "a,b\n1,2\n\"3,4\n", "invalid_input: line 3: extraneous or missing…"},
		{CSV, "Gr\xf6\xdfe;b\n\xe9 \x80;2\n", `{"Größe":"é €","b":2}`},
		{CSV, "rooms,area\n\"4,5\",7.5\n", `{"rooms":"4,5","area":7.5}`},
		{CSV, "rooms,n\n\"4,5\",7\n", `{"rooms":"4,5","n":7}`},
		{CSV, "version;area\n1.10;7,5\n", `{"version":"1.10","area":"7,5"}`},
		{CSV, "Menge\n0,5\n12,75\n8,1\n", `{"Menge":0.5}{"Menge":12.75}{"Menge":8.1}`},
		{CSV, "Menge\n4\n0,5\n12,75\n8,1\n", `{"Menge":4}{"Menge":0.5}{"Menge":12.75}{"Menge":8.1}`},
		{CSV, "Menge\n1.200,5 kg\n2,5 kg\n", `{"Menge":"1.200,5 kg"}{"Menge":"2,5 kg"}`},
		{CSV, "0,5\n12,75\n", `invalid_input: line 1: "0,5" may be one value…`},
		{CSV, "Ort\nHalle, Ost\nHof, West\n", `invalid_input: line 2: "Halle, Ost" may be one value…`},
		{CSV, ",part\n0,seal\n1,valve\n", `{"_row":0,"part":"seal"}{"_row":1,"part":"valve"}`},
		{CSV, "\"\",\"a\",\"b\"\n\"x\",1,2\n", `{"_row":"x","a":1,"b":2}`},
		{CSV, ",,n\nx,1,2\ny,2,3\n", `invalid_input: line 2: cell 2, "1", has no column name…`},
		{CSV, ",Stock,\n,a,b\n,1,2\n,3,4\n", `{"a":1,"b":2}{"a":3,"b":4}`},
		{JSON, "[{\"a\":\"\xe9\"}]", `{"a":"é"}`},
		{CSV, "a,a\n1,2\n", `invalid_input: line 1: the column "a" clashes…`},
		{CSV, "\n", "invalid_input: the file has no rows"},
		{JSON, "\ufeff \r\n[\r\n{\"id\": \"007\",\r\n\"n\": 1.5},\r\n{\"id\":\"12\",\"n\":2}]\r\n", plain},
		{JSON, "[\n{\"a\":1},\n\n7]", "invalid_input: line 4: expected an object…"},
		{JSON, "[\n{\"a\":1},\n", "invalid_input: line 3: not valid JSON…"},
		{JSON, "", "invalid_input: the file is empty"},
		{JSONLines, "{}\n\n{\"a\":1,\"a\":2}", "invalid_input: line 3: not valid JSON: duplicate…"},
		{JSONLines, "{}\n{\"a\":1\n{}", "invalid_input: line 2: not valid JSON…"},
		{JSONLines, "{}\n{\"a\":\"" + strings.Repeat("x", 5<<20), "invalid_input: line 2: more than the limit…"},
	} {
		_, err := s.Import(ctx, things, strings.NewReader(test.file), ImportOptions{Format: test.format, Replace: true})
		got := fmt.Sprint(err)
		if err == nil {
			got = found(ctx, s, things, `{"project":{"_id":0}}`)
		}
		expect(t, fmt.Sprintf("%.60q", test.file), got, test.want)
	}
}

func TestExportComesBack(t *testing.T) {
	ctx, s := t.Context(), New(storetest.Open(t, storetest.SQLite(t)))
	const items = `{"_id":"a","n":-1.5,"at":{"room":"x,\"y\"\nz"},"tags":["p",1],"text":"=1+1"}{"_id":"b","text":"'=é","ok":true}`
	storetest.Must(t, load(ctx, s, things, items))
	for _, format := range []Format{JSON, JSONLines, CSV} {
		var file bytes.Buffer
		storetest.Must(t, s.Export(ctx, things, nil, format, &file))
		if format == CSV && !strings.Contains(file.String(), ",'=1+1") {
			t.Errorf("a spreadsheet would run a cell of %q", &file)
		}
		_, err := s.Import(ctx, Target{Name: "copy"}, &file, ImportOptions{Format: format, Replace: true})
		storetest.Must(t, err)
		expect(t, string(format), found(ctx, s, Target{Name: "copy"}, "{}"), items)
	}
}
