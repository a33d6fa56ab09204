package config_test

import (
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

func TestPerUserIsRefused(t *testing.T) {
	const own = "secrets.KEY = { hosts = ['a.example'], per_user = true }\n"
	oauth := func(old, changed string) string {
		return strings.Replace("secrets.KEY = { hosts = ['a.example'], per_user = true, oauth = { authorize = 'https://a.example/in', "+
			"token = 'https://a.example/token', client_id = 'app', client_secret = '${APP}', scopes = ['repo'] } }", old, changed, 1)
	}
	for source, want := range map[string]string{
		"secrets.KEY = { per_user = true, reveal = true }":     "does not go with reveal",
		"secrets.KEY = { per_user = true }":                    "Name its hosts",
		"secrets.KEY = { per_user = true, hosts = ['*'] }":     "Name its hosts",
		"[servers.a]\ncommand = ['a']\n" + own:                 "does not go with a command",
		own + "allow.sql = ['db']\nsql.db.url = '${KEY}'":      "one set of connections",
		oauth("per_user = true", "per_user = false"):           "needs per_user = true",
		oauth("client_id = 'app', ", ""):                       "it has no client_id",
		oauth("${APP}", "made-up-secret"):                      "does not belong in this file",
		oauth("https://a.example/token", "http://a.example/t"): "must start with https://",
		oauth("https://a.example/in", "javascript:alert(1)"):   "expected an address",
		oauth("'repo'", "'repo user'"):                         "one scope in each item",
	} {
		if _, err := config.Parse([]byte(source)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "made-up-secret") {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestAPackageKeepsPerUser(t *testing.T) {
	c, err := config.Parse([]byte("secrets.KEY = { hosts = ['a.example'], per_user = true }"))
	if err != nil {
		t.Fatal(err)
	}
	if granted, err := config.Granting(c.Project.Grants()); err != nil || !granted.PerUser() {
		t.Errorf("got %+v, %v", granted.Secrets, err)
	}
}
