package guard

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func withEnvFile(t *testing.T, toolset config.Toolset, text string) *Guard {
	t.Helper()
	env, err := config.LoadEnv(testenv.Project(t, map[string]string{".env": text}))
	if err != nil {
		t.Fatal(err)
	}
	return New(Options{Toolset: toolset, Env: env})
}

func TestEnv(t *testing.T) {
	t.Setenv("SHOP_REGION", "from-process")
	t.Setenv("ONLY_IN_PROCESS", "x")
	toolset := config.Toolset{
		Allow:   config.Allow{Env: []string{"TIER", "SHOP_*", "NEVER_SET"}},
		Secrets: map[string]config.Secret{"SHOP_KEY": {}, "SIGNING": {Reveal: true}, "EMPTY": {}, "MISSING_KEY": {}},
	}
	const file = "TIER=gold\nSHOP_REGION=from-file\nSHOPPING=no\nSHOP_KEY=hunter2\nSIGNING=pen\nEMPTY=\n"
	g := withEnvFile(t, toolset, file)

	env := g.Env()
	placeholder := env["SHOP_KEY"]
	if len(placeholder) < 20 || strings.Contains(placeholder, "hunter2") || placeholder == withEnvFile(t, toolset, file).Env()["SHOP_KEY"] {
		t.Errorf("%q is not a random placeholder", placeholder)
	}
	want := map[string]string{"TIER": "gold", "SHOP_REGION": "from-process", "SHOP_KEY": placeholder, "SIGNING": "pen", "EMPTY": ""}
	if !maps.Equal(env, want) {
		t.Errorf("Env() = %v, want %v", env, want)
	}
	if got := g.Withheld(); !slices.Equal(got, []string{"SHOPPING"}) {
		t.Errorf("Withheld() = %v", got)
	}
}

func TestFingerprint(t *testing.T) {
	of := func(file string, secret config.Secret, hosts ...string) string {
		allow := config.Allow{Env: []string{"TIER"}, Net: hosts}
		return withEnvFile(t, config.Toolset{Allow: allow, Secrets: map[string]config.Secret{"KEY": secret}}, file).Fingerprint()
	}
	base := of("TIER=a\nKEY=b", config.Secret{})
	if of("TIER=a\nKEY=b\nUNGRANTED=c", config.Secret{}) != base {
		t.Error("it depends on placeholders, or on a variable that is not granted")
	}
	for change, other := range map[string]string{
		"a variable":          of("TIER=x\nKEY=b", config.Secret{}),
		"a secret's value":    of("TIER=a\nKEY=x", config.Secret{}),
		"a secret's settings": of("TIER=a\nKEY=b", config.Secret{Reveal: true}),
		"a grant":             of("TIER=a\nKEY=b", config.Secret{}, "example.com"),
	} {
		if other == base {
			t.Errorf("it does not change with %s", change)
		}
	}
}

func TestDenialMessage(t *testing.T) {
	for want, denial := range map[string]Denial{
		"t may not go. To allow it: toolrack allow net a.example:81":            {Grant: &tool.Grant{Kind: "net", Value: "a.example:81"}},
		"t may not go. To allow it: toolrack allow net '[::1]' --toolset bills": {Grant: &tool.Grant{Toolset: "bills", Kind: "net", Value: "[::1]"}},
		`t may not go. To allow it: toolrack allow read 'Alpha'\''s files'`:     {Grant: &tool.Grant{Kind: "read", Value: "Alpha's files"}},
		"t may not go. To allow it: toolrack allow read -- -x":                  {Grant: &tool.Grant{Kind: "read", Value: "-x"}},
		"t may not go. It is protected.":                                        {Hint: "It is protected"},
	} {
		denial.Action = "go"
		if got := denial.Message("t"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
