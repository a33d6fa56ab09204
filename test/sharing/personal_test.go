package sharing_test

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestASecretStaysEachPersonsOwn(t *testing.T) {
	const oauth = `oauth = { authorize = "https://id.example/a?x=1&y=2", token = "https://id.example/t", client_id = "ours", client_secret = "${CLIENT}", scopes = ["read"] }`
	root := testenv.Project(t, files{
		"user/toolrack.toml": "",
		"kit/package.json":   manifestOf("kit", ""),
		"kit/toolrack.toml":  `secrets.KEY = { hosts = ["api.example"], per_user = true, ` + oauth + " }",
		"kit/tools/t.js":     toolOf("t", "1"),
	})
	user := filepath.Join(root, "user")
	secrets := func() map[string]config.Secret {
		settings, err := config.Load(user)
		if err != nil {
			t.Fatal(err)
		}
		return settings.Toolsets[0].Secrets
	}
	run(t, toolrack(t, filepath.Join(root, "kit"), "pack"), 0, "the oauth of KEY is left out")
	run(t, toolrack(t, user, "add", "../kit", "--yes"), 0, "each caller gives")
	write(t, user, "toolrack.toml", read(t, user, "toolrack.toml")+"secrets.KEY."+oauth+"\n")
	want := secrets()

	write(t, root, "kit/toolrack.toml", "allow.env = ['A']\nsecrets.KEY = ['api.example']")
	run(t, toolrack(t, user, "update", "../kit", "--yes"), 0, "env A")
	if got := secrets(); !reflect.DeepEqual(got, want) || !got["KEY"].PerUser {
		t.Errorf("after an update the secrets are %+v, want %+v", got, want)
	}

	write(t, root, "kit/toolrack.toml", "")
	run(t, toolrack(t, user, "update", "../kit"), 0, "no longer has")
	if got := secrets(); len(got) > 0 {
		t.Errorf("the package uses no secret, but has %+v", got)
	}
}
