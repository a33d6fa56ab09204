package config_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/testenv"
)

func settingsIn(t rapid.TB, dir string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, config.FileName))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// In each layout, «marks» enclose what granting net x and y must insert.
func TestAddGrantKeepsLayout(t *testing.T) {
	for _, test := range []struct{ toolset, layout string }{
		{"", "# note\n«\n[allow]\nnet = [\"x\", \"y\"]\n»"},
		{"", "[limits]\ncpu = '1s' # note«\n\n[allow]\nnet = [\"x\", \"y\"]\n»"},
		{"", "[allow] # note«\nnet = [\"x\", \"y\"]»\n\n# limits\n[limits]\n"},
		{"", "[allow]\n  read = [\n    'a',\n  ] # note«\n  net = [\"x\", \"y\"]»"},
		{"", "[allow]\nnet   = ['a'«, \"x\", \"y\"» ] # ]\n[tools.t]\n"},
		{"", "[ 'allow' ]\n\"net\" = [«\"x\", \"y\"»]\n"},
		{"", "[allow]\nnet = [\n\t'a', # one, two«\n\t\"x\",\n\t\"y\",»\n\t# 'b',\n]\n"},
		{"", "[allow]\nnet = [\n  'a'«,» # one, two«\n  \"x\",\n  \"y\"»\n]\n[tools.t]\n"},
		{"", "[allow]\nnet = [\n  # none\n«  \"x\",\n  \"y\",\n»]\n"},
		{"", "allow.read = ['a']«\nallow.net = [\"x\", \"y\"]»\ninclude = ['b']\n"},
		{"", "allow = { read = ['a']«, net = [\"x\", \"y\"]» }\n"},
		{"", "allow = {« net = [\"x\", \"y\"] »}\n"},
		{"", "allow = {\n  read = ['a'], # note«\n  net = [\"x\", \"y\"],»\n}\n"},
		{"", "context.text = '''\n[allow]\nnet = []\n'''\n«\n[allow]\nnet = [\"x\", \"y\"]\n»"},
		{"b", "[allow]\nnet = ['x']\n[toolsets.b]\ninclude = ['b']«\nallow = { net = [\"x\", \"y\"] }»\n[toolsets.b.limits]\n"},
		{"b", "[toolsets.b]\ninclude = ['b']\nallow = { net = ['a'«, \"x\", \"y\"»] }\n"},
		{"b", "[toolsets.b.allow]\nread = ['a']«\nnet = [\"x\", \"y\"]»\n[toolsets.b]\ninclude = ['b']\n"},
		{"b", "[toolsets]\nb.include = ['b']«\nb.allow = { net = [\"x\", \"y\"] }»\nc.include = ['c']\n"},
		{"b", "toolsets = { b.include = ['b'], b.allow.run = ['rg']«, b.allow.net = [\"x\", \"y\"]» }\n"},
	} {
		for form, layout := range savedForms(test.layout) {
			var before string
			for part := range strings.SplitSeq(layout, "»") {
				kept, _, _ := strings.Cut(part, "«")
				before += kept
			}
			dir := testenv.Project(t, map[string]string{config.FileName: before})
			added, err := config.AddGrant(dir, test.toolset, "net", "x", "y", "X")
			want := strings.NewReplacer("«", "", "»", "").Replace(layout)
			if got := settingsIn(t, dir); err != nil || got != want || !slices.Equal(added, []string{"x", "y"}) {
				t.Errorf("%s: added %v, %v\n got %q\nwant %q", form, added, err, got, want)
			}
		}
	}
}

func TestAddGrantCreatesFile(t *testing.T) {
	dir := t.TempDir()
	if _, err := config.AddGrant(dir, "", "read", "./data/"); err != nil {
		t.Fatal(err)
	}
	if got, want := settingsIn(t, dir), "[allow]\nread = [\"data\"]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAddGrantRefuses(t *testing.T) {
	for _, test := range []struct{ source, toolset, kind, value, want string }{
		{"", "", "nett", "a", "The kinds are net, read"},
		{"", "", "net", "https://a.com/", `Write "a.com"`},
		{"", "b", "net", "a", `no toolset "b"`},
		{"secrets.KEY = ['a']", "", "env", "KEY", "KEY is a secret"},
		{"\n[allow", "", "net", "a", "toolrack.toml:2"},
		{"[alow]", "", "net", "a", "Did you mean allow?"},
	} {
		dir := testenv.Project(t, map[string]string{config.FileName: test.source})
		added, err := config.AddGrant(dir, test.toolset, test.kind, "fine", test.value)
		if added != nil || err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, %v", test, added, err)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 || settingsIn(t, dir) != test.source {
			t.Errorf("%+v: the folder changed: %v", test, entries)
		}
	}
}

func TestAddGrantKeepsModeAndLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes, and links need a privilege")
	}
	dir := testenv.Project(t, map[string]string{"shared.toml": ""})
	target := filepath.Join(dir, "shared.toml")
	if err := os.Chmod(target, 0o660); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("shared.toml", filepath.Join(dir, config.FileName)); err != nil {
		t.Fatal(err)
	}
	if _, err := config.AddGrant(dir, "", "net", "a"); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(target); err != nil || info.Mode() != 0o660 || info.Size() == 0 {
		t.Errorf("got %+v, %v; want the link's target written, with mode 0660", info, err)
	}
}

func TestAddGrantAtTheSameTimeLosesNothing(t *testing.T) {
	const edits = 8
	dir := t.TempDir()
	var group sync.WaitGroup
	for i := range edits {
		group.Go(func() {
			if _, err := config.AddGrant(dir, "", "net", fmt.Sprint("host", i)); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if got, err := config.Load(dir); err != nil || len(got.Project.Allow.Net) != edits {
		t.Errorf("got %q, %v; want %d hosts", settingsIn(t, dir), err, edits)
	}
}

// A speller writes settings in one of the many ways that TOML allows.
type speller struct{ *rapid.T }

func (s speller) pick(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(s.T, "spelling")
}

func (s speller) key(name string) string {
	return s.pick(name, `"`+name+`"`, "'"+name+"'")
}

func (s speller) lineEnd() string {
	return s.pick("\n", "\n\n", "\n\t", " # a, \"b\" ] }\n", "\n# [allow]\n  ")
}

func (s speller) enclose(opening string, members []string, closing string) string {
	gap := func() string { return s.pick("", " ", s.lineEnd()) }
	text := opening + gap()
	for i, member := range members {
		text += member + gap()
		if i < len(members)-1 || s.pick("", ",") == "," {
			text += "," + gap()
		}
	}
	return text + closing
}

// table spells a table whose values are lists of strings or tables, as pairs for its parent and sections to follow them.
// header is the parent's dotted name, which is only of use when sections are possible.
func (s speller) table(header string, table map[string]any, canSection bool) (pairs []string, sections string) {
	names := make([]string, 0, len(table))
	for name := range table {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range rapid.Permutation(names).Draw(s.T, "order") {
		key, equals := s.key(name), s.pick("=", " = ")
		child, isTable := table[name].(map[string]any)
		if !isTable {
			var items []string
			for _, item := range table[name].([]string) {
				items = append(items, fmt.Sprintf(s.pick(`"%s"`, "'%s'", "'''\n%s'''"), item))
			}
			pairs = append(pairs, key+equals+s.enclose("[", items, "]"))
			continue
		}
		switch form := s.pick("section", "dotted", "inline"); {
		case form == "section" && canSection:
			inner, after := s.table(header+key+".", child, true)
			sections += "[" + header + key + "]" + s.lineEnd() + s.lines(inner) + after
		case form == "dotted":
			inner, after := s.table(header+key+".", child, canSection)
			for _, pair := range inner {
				pairs = append(pairs, key+s.pick(".", " . ")+pair)
			}
			sections += after
		default:
			inner, _ := s.table("", child, false)
			pairs = append(pairs, key+equals+s.enclose("{", inner, "}"))
		}
	}
	return pairs, sections
}

func (s speller) lines(pairs []string) (text string) {
	for _, pair := range pairs {
		text += pair + s.lineEnd()
	}
	return text
}

func isSubsequence(part, whole string) bool {
	for i := range len(whole) {
		if part != "" && part[0] == whole[i] {
			part = part[1:]
		}
	}
	return part == ""
}

func TestAddGrantInEverySpelling(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		commands := rapid.SampledFrom([]string{"rg", "git log", "echo # ], é"})
		had := map[string][]string{}
		owner := func(name string) map[string]any {
			table, allow := map[string]any{"include": []string{"a"}}, map[string]any{}
			for _, kind := range []string{"read", "run"} {
				if rapid.Bool().Draw(t, "has "+kind) {
					allow[kind] = rapid.SliceOfN(commands, 0, 2).Draw(t, kind)
				}
			}
			if rapid.Bool().Draw(t, "has allow") {
				table["allow"] = allow
				had[name], _ = allow["run"].([]string)
			}
			return table
		}
		settings := owner("")
		settings["toolsets"] = map[string]any{"a": owner("a"), "b": owner("b")}
		s := speller{t}
		pairs, sections := s.table("", settings, true)
		before := s.lines(pairs) + sections
		before = s.pick(before, strings.TrimSpace(before))
		before = savedForms(before)[s.pick("plain", "CRLF", "BOM", "BOM and CRLF")]
		if err := os.WriteFile(filepath.Join(dir, config.FileName), []byte(before), 0o644); err != nil {
			t.Fatal(err)
		}

		toolset := s.pick("", "a", "b")
		values := rapid.SliceOfN(rapid.OneOf(commands, rapid.StringMatching(`x["'\\\pL\p{Cf}😀]{0,4}`)), 1, 3).Draw(t, "values")
		added, err := config.AddGrant(dir, toolset, "run", values...)
		after := settingsIn(t, dir)
		if err != nil || !isSubsequence(before, after) {
			t.Fatalf("%v\n%s\nbecame\n%s", err, before, after)
		}
		got, err := config.Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		for _, each := range append(got.Toolsets, got.Project) {
			want := had[each.Name]
			if each.Name == toolset {
				want = slices.Concat(want, added)
			}
			if !slices.Equal(each.Allow.Run, want) {
				t.Fatalf("toolset %q may run %q, want %q:\n%s", each.Name, each.Allow.Run, want, after)
			}
		}
		if again, err := config.AddGrant(dir, toolset, "run", values...); err != nil || again != nil || settingsIn(t, dir) != after {
			t.Fatalf("a second time added %q, %v", again, err)
		}
	})
}
