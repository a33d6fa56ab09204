package config_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/testenv"
)

func loadEnv(t *testing.T, text string) (*config.Env, error) {
	t.Helper()
	return config.LoadEnv(testenv.Project(t, map[string]string{config.EnvFileName: text}))
}

func TestEnvValues(t *testing.T) {
	for text, want := range map[string]string{
		"V_=pa$$word":                 "pa$$word",
		`V_="$2b$10$ABC${HOME}"`:      "$2b$10$ABC${HOME}",
		"  export V_ = a b  # note":   "a b",
		"V_: a=b":                     "a=b",
		"V_=postgres://h:1/d?a=b":     "postgres://h:1/d?a=b",
		"V_=a#b":                      "a",
		"V_=":                         "",
		"V_=\"\"":                     "",
		"V_=' a#b ' # it's a note":    " a#b ",
		`V_="a\nb\tc"`:                "a\nb\\tc",
		`V_='a\nb'`:                   `a\nb`,
		`V_="say \"hi\""`:             `say \"hi\"`,
		`V_="C:\dir\"` + "\nW_=\"x\"": `C:\dir\`,
		`V_="{"a": 1}"`:               `{"a": 1}`,
		`V_="a" and b`:                `"a" and b`,
		"V_=`it's \"x\"`":             `it's "x"`,
		"V_=\"one\nW_=two\n\"\nX_=1":  "one\nW_=two\n",
		"V_=1\n\n# V_=3\nV_=2\n":      "2",
		"V_=gr\xfcn\x80":              "grün€",
		"# caf\xe9\nV_=é":             "é",
	} {
		for form, saved := range savedForms(text) {
			env, err := loadEnv(t, saved)
			if err != nil {
				t.Errorf("%q, %s: %v", text, form, err)
			} else if got, ok := env.Lookup("V_"); !ok || got != want {
				t.Errorf("%q, %s: got %q, %v; want %q", text, form, got, ok, want)
			}
		}
	}
}

func TestEnvFromPowerShell(t *testing.T) {
	env, err := loadEnv(t, "\xff\xfeV\x00_\x00=\x00\xe9\x00\r\x00\n\x00")
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := env.Lookup("V_"); got != "é" {
		t.Errorf("got %q from UTF-16, want é", got)
	}
}

func TestEnvErrorsNameLinesAndNoValues(t *testing.T) {
	_, err := loadEnv(t, "A='one\ntwo'\nhunter2\nB C=hunter2\nD=\"hunter2\nE=\"fine\"\nhttps://hunter2\n")
	var lines []int
	for _, problem := range problemsOf(t, err) {
		lines = append(lines, problem.Line)
	}
	if !slices.Equal(lines, []int{3, 4, 5, 7}) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want lines 3, 4, 5 and 7 without their text", err)
	}
}

func TestProcessEnvironmentWins(t *testing.T) {
	t.Setenv("T_BOTH", "")
	t.Setenv("T_PROCESS", "process")
	env, err := loadEnv(t, "T_BOTH=file\nT_FILE=file\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		name, value string
		set, inFile bool
	}{
		{"T_BOTH", "", true, true},
		{"T_FILE", "file", true, true},
		{"T_PROCESS", "process", true, false},
		{"T_NEITHER", "", false, false},
	} {
		value, set := env.Lookup(test.name)
		if value != test.value || set != test.set || env.InFile(test.name) != test.inFile {
			t.Errorf("got %q, %v, %v; want %+v", value, set, env.InFile(test.name), test)
		}
	}
	names := slices.DeleteFunc(env.Names(), func(name string) bool { return !strings.HasPrefix(name, "T_") })
	if want := []string{"T_BOTH", "T_FILE", "T_PROCESS"}; !slices.Equal(names, want) {
		t.Errorf("got names %v, want %v", names, want)
	}
}

func TestEnvWithoutFile(t *testing.T) {
	for _, files := range []map[string]string{nil, {".env/pyvenv.cfg": "home = x"}} {
		if env, err := config.LoadEnv(testenv.Project(t, files)); err != nil || env.InFile("home") {
			t.Errorf("%v: got %v, %v; want no variables", files, env, err)
		}
	}
}

func TestExpand(t *testing.T) {
	lookup := func(name string) (string, bool) {
		value, ok := map[string]string{"A": "$1 ${B}", "B": "b"}[name]
		return value, ok
	}
	context := func(text string) map[string]any {
		return map[string]any{"${B}": int64(1), "deep": []any{map[string]any{"text": text}}}
	}
	const text = "${A}|${B}${B}|${UNSET}|$B|${"
	source := context(text)
	if got, want := config.Expand(source, lookup), context("$1 ${B}|bb||$B|${"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !reflect.DeepEqual(source, context(text)) {
		t.Errorf("Expand changed its argument to %v", source)
	}
}
