package npm

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestTheMachinesSettingsAreFound(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Node is laid out differently")
	}
	const builtIn = "node/lib/npm/npmrc"
	for name, c := range map[string]struct {
		at            string
		variable      string
		file, setting string
	}{
		"beside node":         {at: "node/etc/npmrc"},
		"npm's own":           {at: builtIn},
		"PREFIX":              {at: "other/etc/npmrc", variable: "PREFIX=other"},
		"prefix":              {at: "other/etc/npmrc", variable: "npm_config_prefix=other"},
		"globalconfig":        {at: "other/rc", variable: "NPM_CONFIG_GLOBALCONFIG=other/rc"},
		"the project's place": {at: "other/etc/npmrc", file: ".npmrc", setting: "prefix=other"},
		"npm's own place":     {at: "other/rc", file: builtIn, setting: "globalconfig=other/rc"},
	} {
		t.Run(name, func(t *testing.T) {
			f, private := newFixture(t, depending(`"@corp/a":"*","b":"*"`)), newTestRegistry(t)
			f.registry.publish("@corp/a@9.0.0", "")
			f.registry.publish("b@1.0.0", "")
			private.publish("@corp/a@1.0.0", "")
			f.write(files{"node/bin/node": "", "node/lib/npm/bin/npm-cli.js": "", c.at: "registry=" + private.URL + "\n@corp:registry=" + private.URL})
			must(t, os.Mkdir(f.path("links"), 0o700))
			for link, target := range map[string]string{"node": "node/bin/node", "npm": "node/lib/npm/bin/npm-cli.js"} {
				must(t, os.Chmod(f.path(target), 0o700))
				must(t, os.Symlink(f.path(target), filepath.Join(f.path("links"), link)))
			}
			t.Setenv("PATH", f.path("links"))
			for _, name := range []string{"NPM_CONFIG_GLOBALCONFIG", "PREFIX", "DESTDIR"} {
				t.Setenv(name, "")
			}
			if key, place, ok := strings.Cut(c.variable, "="); ok {
				t.Setenv(key, f.path(place))
			}
			if key, place, ok := strings.Cut(c.setting, "="); ok {
				f.write(files{c.file: key + "=" + f.path(place)})
			}
			f.expect("@corp/a", "@corp/a@1.0.0")
			f.expect("b", "b@1.0.0") // the user's registry outranks the machine's
		})
	}
}

func TestReleaseAge(t *testing.T) {
	f := newFixture(t, nil)
	daysAgo := func(days int) time.Time { return time.Now().AddDate(0, 0, -days) }
	f.registry.times = map[string]map[string]time.Time{"@s/p": {"1.0.0": daysAgo(100), "1.1.0": daysAgo(10), "2.0.0": daysAgo(50), "1.2.0": daysAgo(1)}}
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0", "1.2.0"} {
		f.registry.publish("@s/p@"+version, "")
	}
	monthAgo := "before=" + daysAgo(30).Format(time.DateOnly)
	for _, c := range []struct{ user, project, text, want string }{
		{"", "", "^1", "1.2.0"}, // leaves a list without dates in the cache
		{"min-release-age=7", "", "^1", "1.1.0"},
		{"min-release-age=7", "", "latest", "1.1.0"},
		{"min-release-age=7", "", "*", "2.0.0"},
		{"min-release-age=0.5", "", "^1", "1.2.0"},
		{"min-release-age=7", "", "1.2.0", "min-release-age-exclude"},
		{"min-release-age=7", "min-release-age=0", "^1", "1.2.0"},
		{"min-release-age=7", "min-release-age-exclude[]=@s/*\nmin-release-age-exclude[]=q", "^1", "1.2.0"},
		{"min-release-age=7", "min-release-age-exclude=p, q", "^1", "1.1.0"},
		{monthAgo + "\nmin-release-age=7", "", "^1", "1.0.0"},
		{monthAgo, "min-release-age=7", "^1", "1.1.0"},
		{"min-release-age=7d", "", "^1", "not a number of days"},
		{"before=soon", "", "^1", "not a date"},
	} {
		f.Dir = t.TempDir()
		must(t, os.WriteFile(f.userrc, []byte("registry="+f.registry.URL+"\n"+c.user), 0o600))
		f.write(depending(`"p":"npm:@s/p@` + c.text + `"`))
		f.write(files{".npmrc": c.project})
		if pkg, err := f.try("p"); pkg.Version != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v gave %q, %v", c, pkg.Version, err)
		}
	}
}

func TestEveryFormOfNpmsLock(t *testing.T) {
	const (
		flat = `{"lockfileVersion":3,"packages":{"node_modules/a":{"version":"1.0.0"},"node_modules/b":{"version":"1.1.0"},
			"node_modules/a/node_modules/b":{"version":"1.0.0"},"node_modules/c":{"name":"b","version":"1.0.0"}}}`
		nested = `{"lockfileVersion":1,"dependencies":{"a":{"version":"1.0.0","requires":{"b":"^1"},"dependencies":{"b":{"version":"1.0.0"}}},
			"b":{"version":"1.1.0"},"c":{"version":"npm:b@1.0.0"},"d":{"version":"github:x/d#main"}}}`
	)
	project := func(t *testing.T, content files) *fixture {
		f := newFixture(t, depending(`"a":"^1","c":"npm:b@^1"`))
		f.write(content)
		for _, id := range []string{"a@1.0.0", "a@1.1.0", "b@1.0.0", "b@1.1.0"} {
			f.registry.publish(id, `"dependencies":{"b":"^1"}`)
		}
		return f
	}
	for name, content := range map[string]files{
		"no hashes":            {"package-lock.json": flat},
		"format 1":             {"package-lock.json": nested},
		"shrinkwrap":           {"npm-shrinkwrap.json": flat, "package-lock.json": `{"packages":{"node_modules/a":{"version":"1.1.0"}}}`},
		"locked though recent": {"package-lock.json": flat, ".npmrc": "min-release-age=7"},
	} {
		t.Run(name, func(t *testing.T) {
			f := project(t, content)
			f.registry.times = map[string]map[string]time.Time{"a": {"1.0.0": time.Now()}}
			for range 2 {
				f.ageMetadata()
				f.registry.seen()
				f.expect("a", "a@1.0.0")
				f.expect("a b", "b@1.0.0")
				f.expect("c", "b@1.0.0")
			}
			equal(t, len(f.registry.seen()), 0) // toolrack.lock has the hashes by now
		})
	}
	_, err := project(t, files{"package-lock.json": strings.Replace(flat, "1.0.0", "1.0.5", 1)}).try("a")
	failsWith(t, err, "package-lock.json", `no version of a that matches "1.0.5"`)
}
