package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

func TestServers(t *testing.T) {
	c, err := config.Parse([]byte(`
limits.timeout = "7s"
allow.net = ["project.example.com"]
[servers]
a = { file = "./src/main.ts", args = ["--key=${KEY}"], prefix = "" }
b = { package = "some-server", env = { HOME_DIR = "${DIR}/x" }, prefix = "own" }
c = { command = ["python3", "c.py"], confine = false }
d = { url = "https://MCP.example.com:8443/mcp", tools = ["repos/*", "one"] }
e = { openapi = "e.yaml", url = "https://api.example.com/v2", allow.net = ["cdn.example.com"] }
`))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range c.Servers {
		got = append(got, strings.Join([]string{string(s.Kind), s.Prefix, strings.Join(s.Allow.Net, ","), strings.Join(s.References(), ","), s.Limits.Timeout.String()}, "|"))
	}
	want := []string{"file|||KEY|7s", "package|own_||DIR|7s", "command|c_|||7s", "url|d_|mcp.example.com:8443||7s", "openapi|e_|api.example.com,cdn.example.com||7s"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if b := c.Servers[1]; b.Expand(map[string]string{"DIR": "/d"}).Env["HOME_DIR"] != "/d/x" || b.Env["HOME_DIR"] != "${DIR}/x" || b.Unconfined || !c.Servers[2].Unconfined {
		t.Errorf("got %+v", c.Servers[1:3])
	}
	if d := c.Servers[3]; !d.Chooses("repos/get/all") || !d.Chooses("one") || d.Chooses("ones") {
		t.Errorf("%q chooses the wrong tools", d.Tools)
	}
}

func TestWrongServers(t *testing.T) {
	for table, want := range map[string]string{
		`prefix = "x"`:                                       "needs one of",
		`file = "a.ts", package = "b"`:                       "does not go with file",
		`url = "https://a.example", env = { A = "b" }`:       "does not go with url",
		`file = "../a.ts"`:                                   "inside the project",
		`command = []`:                                       "must name a program",
		`url = "https://me:hunter2@a.example"`:               "cannot hold a user",
		`url = "https://${HOST}/hunter2"`:                    "host written out",
		`url = "ftp://a.example"`:                            "expected an address",
		`url = "https://a.example", headers.A = "hunter2\n"`: "a header cannot have",
		`package = "a", tools = ["[x"]`:                      "not a valid pattern",
		`package = "a", prefix = "a b"`:                      "expected letters",
		`package = "a", header = {}`:                         "Did you mean headers?",
	} {
		_, err := config.Parse([]byte("servers.x = { " + table + " }"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", table, err, want)
		}
	}
	if _, err := config.Parse([]byte("servers.x.package = 'a'\ntoolsets.x.include = ['x']")); err == nil || !strings.Contains(err.Error(), "same name") {
		t.Errorf("a server and a toolset of one name: %v", err)
	}
}

func TestAddGrantToAServer(t *testing.T) {
	dir := t.TempDir()
	const before, after = "[servers.a]\nurl = 'https://a.example'\n", "\n[servers.b]\npackage = 'b'\n"
	path := filepath.Join(dir, config.FileName)
	if err := os.WriteFile(path, []byte(before+after), 0o644); err != nil {
		t.Fatal(err)
	}
	added, err := config.AddGrant(dir, "a", "net", "a.example", "b.example")
	got, _ := os.ReadFile(path)
	if err != nil || len(added) != 1 || string(got) != before+"allow = { net = [\"b.example\"] }\n"+after {
		t.Errorf("added %q, %v:\n%s", added, err, got)
	}
}
