package config

import (
	"slices"
	"strings"
	"testing"
)

func TestDatabaseMistakes(t *testing.T) {
	for source, want := range map[string]string{
		"[sql.a]":                                               "needs a url",
		"[sql.a]\nurl = 'oracle://u:hunter2@h'":                 "needs a url",
		"[sql.a]\nurl = '${}'":                                  "needs a url",
		"[sql.a]\nurl = 'sqlite:a'\nrows = 0":                   "whole number",
		"[sql.a]\nurl = 'sqlite:a'\nsize = '1GB'":               "up to 32MB",
		"[sql.a]\nurl = 'sqlite:a'\nwrites = true":              "Did you mean write?",
		"allow.sql = ['mysql://u:hunter2@h']":                   "NAME of its [sql.NAME]",
		"allow.env = ['A_*']\nsql.a.url = '${A_URL}'":           "covers A_URL",
		"allow.env = ['PW']\nsql.a.url = 'mysql://u:${PW}@h/d'": "covers PW",
	} {
		if _, err := Parse([]byte(source)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want %q and no password", source, err, want)
		}
	}
}

func TestDatabaseGrant(t *testing.T) {
	source := "[toolsets.other]\ninclude = ['other/*']\n[sql.a]\nurl = 'mysql://u:${PW}@${HOST}/d'\n"
	edited, _, err := grant([]byte(source), "", grantKinds[slices.Index(GrantKinds(), "sql")], []string{"a"})
	if err != nil {
		t.Fatal(err)
	}
	config, err := Parse(edited)
	if err != nil || config.Toolsets[0].Databases != nil {
		t.Fatalf("got %+v, %v", config, err)
	}
	url, unset := config.Project.Databases["a"].Resolve(FixedEnv(map[string]string{"PW": "p@/:# $", "HOST": "h:1"}).Lookup)
	if want := "mysql://u:p%40%2F%3A%23%20$@h:1/d"; url != want || unset != "" {
		t.Errorf("got %q with %q unset, want %q", url, unset, want)
	}
}
