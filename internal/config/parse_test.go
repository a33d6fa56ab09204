package config_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/testenv"
)

const everySetting = `include = ["./src/*.ts"]

[allow]
net   = ["API.example.com", "*.example.org", "*", "127.0.0.1:9090", "[::1]:80", "db_1"]
read  = ["./data/"]
write = ["out"]
run   = ["git status"]
env   = ["REGION", "SHOP_*"]

[secrets]
A = ["a.example.com"]
B = { hosts = ["b.example.com"], body = true }
C.reveal = true

[context]
region = "${REGION}"
nested = { since = 2024-02-01, sizes = [1, 2.5], at = 2024-02-01T10:00:00Z }

[[context.rows]]
id = 1
[[context.rows]]
id = 2

[limits]
timeout = "1h30m"
result  = "4kb"

[tools.weather]
context  = { units = "metric" }
limits   = { cpu = "500ms" }
rate     = "30/min"
approval = true

[toolsets.zoo]
include = ["zoo/**"]
context = { region = "mars" }
limits.memory = "1.5 GB"

[toolsets.billing]
include = ["billing/**"]
allow   = { net = ["api.stripe.com"] }
`

// savedForms gives text as different editors save it.
func savedForms(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{"plain": text, "CRLF": crlf, "BOM": "\uFEFF" + text, "BOM and CRLF": "\uFEFF" + crlf}
}

func problemsOf(t *testing.T, err error) []diag.Problem {
	t.Helper()
	errs := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		errs = joined.Unwrap()
	}
	problems := make([]diag.Problem, len(errs))
	for i, err := range errs {
		if !errors.As(err, &problems[i]) {
			t.Fatalf("got %v, want a diag.Problem", err)
		}
	}
	return problems
}

func TestLoad(t *testing.T) {
	context := func(region string) map[string]any {
		return map[string]any{
			"region": region,
			"nested": map[string]any{"since": "2024-02-01", "sizes": []any{int64(1), 2.5}, "at": "2024-02-01T10:00:00Z"},
			"rows":   []any{map[string]any{"id": int64(1)}, map[string]any{"id": int64(2)}},
		}
	}
	limits := config.Limits{Timeout: 90 * time.Minute, CPU: 10 * time.Second, Result: 4096, Workers: 1}
	want := &config.Config{
		Project: config.Toolset{
			Include: []string{"src/*.ts"},
			Allow: config.Allow{
				Net:  []string{"api.example.com", "*.example.org", "*", "127.0.0.1:9090", "[::1]:80", "db_1"},
				Read: []string{"data"}, Write: []string{"out"}, Run: []string{"git status"}, Env: []string{"REGION", "SHOP_*"},
			},
			Secrets: map[string]config.Secret{
				"A": {Hosts: []string{"a.example.com"}},
				"B": {Hosts: []string{"b.example.com"}, Body: true},
				"C": {Reveal: true},
			},
			Context: context("${REGION}"),
			Limits:  limits,
		},
		Toolsets: []config.Toolset{
			{
				Name: "billing", Include: []string{"billing/**"}, Allow: config.Allow{Net: []string{"api.stripe.com"}},
				Context: context("${REGION}"), Limits: limits,
			},
			{Name: "zoo", Include: []string{"zoo/**"}, Context: context("mars"), Limits: config.Limits{Memory: 3 << 29}.Over(limits)},
		},
		Tools: map[string]config.Tool{"weather": {
			Line: 28, Context: map[string]any{"units": "metric"}, Limits: config.Limits{CPU: 500 * time.Millisecond},
			Approval: true, Rate: config.Rate{Calls: 30, Period: time.Minute},
		}},
	}
	for form, text := range savedForms(everySetting) {
		got, err := config.Load(testenv.Project(t, map[string]string{config.FileName: text}))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v, %v\nwant %+v", form, got, err, want)
		}
	}
}

func TestLoadWithoutFile(t *testing.T) {
	got, err := config.Load(t.TempDir())
	want := config.Toolset{Limits: config.DefaultLimits}
	want.Limits.Memory = 0
	if err != nil || !reflect.DeepEqual(got.Project, want) {
		t.Errorf("got %+v, %v; want the defaults", got, err)
	}
}

func TestLoadUnreadableFile(t *testing.T) {
	_, err := config.Load(testenv.Project(t, map[string]string{config.FileName + "/x": ""}))
	if problem := problemsOf(t, err)[0]; problem.File != config.FileName {
		t.Errorf("got %v, want it to name the file", problem)
	}
}

func TestRates(t *testing.T) {
	for text, want := range map[string]config.Rate{
		"5/s":        {Calls: 5, Period: time.Second},
		"2 / Minute": {Calls: 2, Period: time.Minute},
		"100/hour":   {Calls: 100, Period: time.Hour},
		"1000/day":   {Calls: 1000, Period: 24 * time.Hour},
	} {
		got, err := config.Parse(fmt.Appendf(nil, "tools.a.rate = %q", text))
		if err != nil || got.Tools["a"].Rate != want {
			t.Errorf("%s: got %+v, %v; want %v", text, got, err, want)
		}
	}
}

// Each source has one fault, on the line that ends in "#!".
func TestParseErrors(t *testing.T) {
	for _, test := range []struct{ source, want string }{
		{"\n[allow #!", "not valid TOML"},
		{"[allow]\nnet = []\nnet = [] #!", "not valid TOML"},
		{"\n[alow] #!\nnet = []", "unknown key alow. Did you mean allow?"},
		{"[allow]\nnetwork = [] #!", "allow.network. Did you mean net?"},
		{"[limits]\nTimeout = '1s' #!", "Did you mean timeout?"},
		{"[tools.'a b']\nlimits = { cup = '1s' } #!", `tools."a b".limits.cup. Did you mean cpu?`},
		{"[secrets.A]\nreveal = true\nhost = [] #!", "Did you mean hosts?"},
		{"[marketplace] #!", "The keys here are include, engine, allow"},
		{"net = [] #!", "belongs in [allow]"},
		{"[allow]\ninclude = [] #!", "belongs at the top"},
		{"[tools.a]\ntimeout = '1s' #!", "belongs in [limits]"},
		{"allow = 1 #!", "expected a table"},
		{"[[allow]] #!\nnet = []", "expected a table"},
		{"toolsets.a = 1 #!", "expected a table"},
		{"allow.net = 'a.com' #!", `a list such as ["api.example.com"], but found a string`},
		{"allow.net = ['a.com', 80] #!", "item 2 is a number"},
		{"[[allow.net]] #!", "item 1 is a table"},
		{"tools.a.approval = 'yes' #!", `true, false or "manager"`},
		{"tools.a.read_only = 'yes' #!", "true or false"},
		{"limits.timeout = 10 #!", `"10s"`},
		{"limits.timeout = '10' #!", "a duration"},
		{"limits.cpu = '0s' #!", "above zero"},
		{"limits.workers = 0 #!", "from 1 to 64"},
		{"[tools.a.limits]\nworkers = 2 #!", "a whole toolset"},
		{"limits.memory = '256' #!", "a size"},
		{"limits.memory = '-1MB' #!", "a size"},
		{"limits.result = '99999999999GB' #!", "a size"},
		{"tools.a.rate = '0/s' #!", `"30/min"`},
		{"tools.a.rate = '3/week' #!", `"30/min"`},
		{"[tools.a.limits]\nmemory = '1GB' #!", "per worker, not per tool. Give the tool a toolset"},
		{"include = ['a/[b'] #!", "not a valid pattern"},
		{"include = ['a/../../b'] #!", "not inside the project"},
		{"include = ['!a'] #!", "cannot leave files out"},
		{`include = ['tools\*.ts'] #!`, `Write "tools/*.ts"`},
		{"allow.net = [\n'a.com',\n'https://b.com:8443/v1', #!\n]", `Write "b.com:8443"`},
		{"allow.net = ['b.com/v1'] #!", `Write "b.com"`},
		{"allow.net = ['::1'] #!", `Write "[::1]"`},
		{"allow.net = ['10.0.0.0/8'] #!", "a range"},
		{"allow.net = ['10.0.0.300'] #!", "not a host"},
		{"allow.net = ['a.*.com'] #!", "not a host"},
		{"allow.net = ['a.com:70000'] #!", "not a host"},
		{"allow.net = [''] #!", "not a host"},
		{"allow.net = ['bücher.de'] #!", "xn--"},
		{"allow.read = ['data/*.csv'] #!", `Write "data"`},
		{`allow.write = ["out\new"] #!`, "forward slashes"},
		{"allow.run = [' '] #!", "cannot be empty"},
		{"allow.env = ['*'] #!", "not a variable"},
		{"secrets.A = [] #!", "Name its hosts"},
		{"secrets.A = { body = true } #!", "Name its hosts"},
		{"secrets.'A B' = ['a.com'] #!", "named by its variable"},
		{"allow.env = ['A']\nsecrets.A = ['a.com'] #!", "also in allow.env, on line 1"},
		{"allow.env = ['A_*']\nsecrets.A_B = ['a.com'] #!", "also in allow.env, on line 1"},
		{"context.a = [nan] #!", "no inf or nan"},
		{"\n[toolsets.a] #!", "must name its files"},
		{"[toolsets.a]\ninclude = [] #!", "must name its files"},
		{"[toolsets.'a/b'] #!\ninclude = ['a']", "a toolset's name"},
	} {
		before, _, _ := strings.Cut(test.source, "#!")
		line := strings.Count(before, "\n") + 1
		for form, text := range savedForms(test.source) {
			_, err := config.Parse([]byte(text))
			got := problemsOf(t, err)
			if len(got) != 1 || got[0].File != config.FileName || got[0].Line != line || !strings.Contains(got[0].Message, test.want) {
				t.Errorf("%q, %s:\n got %v\nwant line %d: %s", test.source, form, err, line, test.want)
			}
		}
	}
}

func TestParseReportsEveryProblemInOrder(t *testing.T) {
	_, err := config.Parse([]byte("tools.a.rate = 1\nlimits.cpu = 1\nalow = 1\n"))
	var lines []int
	for _, problem := range problemsOf(t, err) {
		lines = append(lines, problem.Line)
	}
	if !reflect.DeepEqual(lines, []int{1, 2, 3}) {
		t.Errorf("got %v, want a problem on each line", err)
	}
}

func TestParseDoesNotShowMisplacedCredentials(t *testing.T) {
	for _, source := range []string{"secrets.A = 'hunter2'", "allow.env = ['A=hunter2']", "allow.net = ['https://me:hunter2@a.com']"} {
		if _, err := config.Parse([]byte(source)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error without the value", source, err)
		}
	}
}

func TestOversizedFilesAreRefused(t *testing.T) {
	comment := strings.Repeat("#", 256<<10+1)
	dir := testenv.Project(t, map[string]string{config.FileName: comment, config.EnvFileName: comment})
	_, configErr := config.Load(dir)
	_, envErr := config.LoadEnv(dir)
	for _, err := range []error{configErr, envErr} {
		if err == nil || !strings.Contains(err.Error(), "larger than 256KB") {
			t.Errorf("got %v, want the limit named", err)
		}
	}
}
