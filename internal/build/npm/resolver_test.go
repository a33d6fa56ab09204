package npm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestRanges(t *testing.T) {
	f := newFixture(t, nil)
	for _, v := range []string{"0.0.3", "0.0.4", "0.2.0", "0.2.5", "0.3.0", "1.0.0-beta.1", "1.0.0-beta.10", "1.2.3", "1.4.0", "1.9.0-rc.1", "2.5.0", "3.0.0-next.1"} {
		f.registry.publish("p@"+v, "")
	}
	f.registry.publish("p@1.5.0", `"deprecated":"broken"`)
	f.registry.publish("p@2.1.0", "")
	f.registry.tags["p"]["next"] = "3.0.0-next.1"
	for text, want := range map[string]string{
		"": "2.1.0", "*": "2.1.0", "x": "2.1.0", "latest": "2.1.0", "^2": "2.1.0", ">2.1": "2.5.0", "next": "3.0.0-next.1",
		"1.x": "1.4.0", "1": "1.4.0", "1.2": "1.2.3", "~1.2.0": "1.2.3", "~> 1.2": "1.2.3", "=v1.2.3": "1.2.3", "1.5.0": "1.5.0", "~1.5": "1.5.0",
		"^0.0.3": "0.0.3", "^0.0": "0.0.4", "^0.2.0": "0.2.5", "^0.x": "0.3.0", "~0": "0.3.0", "~0.0.0": "0.0.4", "<=0.2": "0.2.5", "<1": "0.3.0",
		"0.2.0 - 1.2": "1.2.3", ">= 0.2.0 < 0.3.0": "0.2.5", "^0.2 || ~1.2": "1.2.3", "npm:p@~1.2": "1.2.3", "npm:p": "2.1.0",
		"^1.0.0-beta.1": "1.4.0", ">=1.0.0-beta.1 <1.0.0": "1.0.0-beta.10", "^3.0.0-0": "3.0.0-next.1", "^1.9.0-rc.0": "1.9.0-rc.1",
	} {
		f.Dir = t.TempDir()
		f.write(depending(fmt.Sprintf(`"p":%q`, text)))
		if pkg, err := f.try("p"); err != nil || pkg.Version != want {
			t.Errorf("%q gave %q, %v; want %s", text, pkg.Version, err, want)
		}
	}
	for text, want := range map[string]string{
		"^3": "no version of p", "~1.9": "no version of p", "canary": "no version of p", ">>1": "neither a version range nor a tag",
		"github:a/b": "Install it with npm", "a/b": "Install it with npm", "file:../p": "Install it with npm",
		"workspace:*": "Install it with npm", "https://127.0.0.1/p.tgz": "Install it with npm", "npm:../x@1": "not a valid package name",
	} {
		f.write(depending(fmt.Sprintf(`"p":%q`, text)))
		_, err := f.try("p")
		failsWith(t, err, want)
	}
}

func publishFamily(g *testRegistry) {
	for _, id := range []string{
		"zod@3.25.0", "zod@4.0.0", "zod@4.2.0", "zod@5.0.0", "dep@1.0.0", "dep@1.1.0", "dep@2.0.0",
		"peer@1.0.0", "peer@1.5.0", "extra@1.0.0", "opt@1.0.0", "@ai-sdk/local@9.0.0",
	} {
		g.publish(id, "")
	}
	g.publish("@s/lib@1.0.0", `"dependencies":{"dep":"^1","old":"npm:zod@^3"},"optionalDependencies":{"opt":"*"},"devDependencies":{"dev":"1"},
		"peerDependencies":{"zod":">=4","peer":"^1","extra":"*"},"peerDependenciesMeta":{"extra":{"optional":true}}`,
		files{"node_modules/inner/package.json": `{"version":"7.0.0"}`})
	g.publish("sloppy@1.0.0", `"devDependencies":[],"dependencies":{"dep":"1.0.0"}`)
}

func TestWhoMayImportWhat(t *testing.T) {
	const undeclared = ""
	lib := func(more string) files { return depending(`"@s/lib":"1"` + more) }
	for _, c := range []struct {
		name        string
		project     files
		chain, want string
	}{
		{"known framework stays on its major", nil, "zod", "zod@4.2.0"},
		{"provider", nil, "@ai-sdk/local", "@ai-sdk/local@9.0.0"},
		{"declared framework", depending(`"zod":"^3"`), "zod", "zod@3.25.0"},
		{"unknown", nil, "dep", undeclared},
		{"not a name", nil, "../dep", undeclared},
		{"dev, with BOM and CRLF", files{"package.json": "\uFEFF{\r\n\"devDependencies\":{\"dep\":\"1\"}}\r\n"}, "dep", "dep@1.1.0"},
		{"nearest package.json", files{"package.json": `{"dependencies":{"dep":"2"}}`, "tools/package.json": `{"peerDependencies":{"dep":"1"}}`}, "dep", "dep@1.1.0"},
		{"past a nearer package.json", files{"package.json": `{"dependencies":{"dep":"2"}}`, "tools/package.json": `{}`}, "dep", "dep@2.0.0"},
		{"a package's dependency is not the project's", lib(""), "dep", undeclared},
		{"dependency", lib(""), "@s/lib dep", "dep@1.1.0"},
		{"project's version fits", lib(`,"dep":"1.0.0"`), "@s/lib dep", "dep@1.0.0"},
		{"project's version does not fit", lib(`,"dep":"2"`), "@s/lib dep", "dep@1.1.0"},
		{"project's version is from git", lib(`,"dep":"github:a/b"`), "@s/lib dep", "dep@1.1.0"},
		{"alias", lib(""), "@s/lib old", "zod@3.25.0"},
		{"optional dependency", lib(""), "@s/lib opt", "opt@1.0.0"},
		{"itself", lib(""), "@s/lib @s/lib", "@s/lib@1.0.0"},
		{"bundled", lib(""), "@s/lib inner", "inner@7.0.0"},
		{"dev dependency of a package", lib(""), "@s/lib dev", undeclared},
		{"peer", lib(""), "@s/lib peer", "peer@1.5.0"},
		{"declared peer", lib(`,"peer":"1.0.0"`), "@s/lib peer", "peer@1.0.0"},
		{"framework as peer", lib(""), "@s/lib zod", "zod@4.2.0"},
		{"optional peer", lib(""), "@s/lib extra", undeclared},
		{"declared optional peer", lib(`,"extra":"1"`), "@s/lib extra", "extra@1.0.0"},
		{"falls back to the project", lib(`,"sloppy":"1"`), "@s/lib sloppy dep", "dep@1.0.0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.project)
			publishFamily(f.registry)
			if c.want != undeclared {
				pkg := f.expect(c.chain, c.want)
				equal(t, exists(filepath.Join(pkg.Dir, "package.json")), true)
				equal(t, strings.HasSuffix(pkg.Dir, packageDir("", pkg.Name)), true)
			} else if _, err := f.try(c.chain); !errors.Is(err, ErrUndeclared) {
				t.Errorf("got %v, want ErrUndeclared", err)
			}
		})
	}
}

func TestUnknownImportAsksNobody(t *testing.T) {
	f := newFixture(t, nil)
	_, err := f.try("lodahs")
	failsWith(t, err, "toolrack add lodahs", "package.json")
	equal(t, len(f.registry.seen()), 0)
	f.expectNothingKept()
}

func TestBrokenManifest(t *testing.T) {
	for _, text := range []string{`{"dependencies":`, `{"dependencies":["zod"]}`} {
		_, err := newFixture(t, files{"package.json": text}).try("zod")
		failsWith(t, err, "package.json is not valid")
	}
}

func TestWorkspaceRoot(t *testing.T) {
	f := newFixture(t, files{"package.json": `{"workspaces":["./apps/*"],"dependencies":{"dep":"1"}}`, "apps/web/package.json": "{}", "other/package.json": "{}"})
	publishFamily(f.registry)
	root := f.Dir
	f.Dir = filepath.Join(root, "apps", "web")
	f.expect("dep", "dep@1.1.0")
	equal(t, strings.Contains(f.read(lockName), `"../.."`), true)
	f.Dir = filepath.Join(root, "other")
	_, err := f.try("dep")
	equal(t, errors.Is(err, ErrUndeclared), true)
}

func TestImporterInNodeModules(t *testing.T) {
	f := newFixture(t, files{"node_modules/@s/here/package.json": `{"name":"@s/here","peerDependencies":{"dep":"^1"}}`})
	publishFamily(f.registry)
	r := f.open()
	pkg, err := f.follow(r, "node_modules/@s/here/dist/index.js", "dep")
	must(t, errors.Join(err, r.Close()))
	equal(t, pkg.Version, "1.1.0")
	equal(t, strings.Contains(f.read(lockName), "dep@1.1.0"), true)
}

func TestFetchesOnlyWhatIsImportedAndOnce(t *testing.T) {
	f := newFixture(t, depending(`"@s/lib":"1"`))
	publishFamily(f.registry)
	var terminal bytes.Buffer
	f.Progress = &terminal
	r := f.open()
	var wg sync.WaitGroup
	for range 32 {
		wg.Go(func() {
			if _, err := f.follow(r, "a.ts", "@s/lib dep"); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	must(t, r.Close())
	equal(t, strings.Join(f.registry.seen(), " "), "/@s/lib /@s/lib/-/lib-1.0.0.tgz /dep /dep/-/dep-1.1.0.tgz")
	equal(t, strings.HasSuffix(terminal.String(), "2/2  dep@1.1.0"+eraseLine), true)
}

func TestImportsOfOneFileAreFetchedTogether(t *testing.T) {
	f := newFixture(t, depending(`"lib":"1"`))
	for _, id := range []string{"a@1.0.0", "b@1.0.0", "c@1.0.0"} {
		f.registry.publish(id, "")
	}
	f.registry.publish("lib@1.0.0", `"dependencies":{"a":"1","b":"1","c":"1"}`,
		files{"index.js": `import a from "a"; require('b/sub'); require("cc"); log("c")`, "other.js": `require("c")`})
	askedForB := make(chan struct{})
	f.registry.onRequest(func(_ http.ResponseWriter, req *http.Request) bool {
		switch req.URL.Path {
		case "/b":
			close(askedForB)
		case "/a":
			select {
			case <-askedForB:
			case <-req.Context().Done():
			}
		}
		return false
	})
	f.expect("lib a", "a@1.0.0")
	equal(t, slices.Contains(f.registry.seen(), "/c"), false)
	equal(t, strings.Contains(f.read(lockName), `"b@1.0.0"`), false)
}

func TestOrderOfImportsIsOfNoAccount(t *testing.T) {
	f := newFixture(t, nil)
	publishFamily(f.registry)
	chains := []string{"zod", "dep", "@s/lib zod", "@s/lib old", "@s/lib dep", "@s/lib peer", "sloppy dep"}
	random := rand.New(rand.NewPCG(1, 2))
	var locks []string
	for range 10 {
		f.Dir = t.TempDir()
		f.write(depending(`"@s/lib":"1","sloppy":"1","dep":"2"`))
		random.Shuffle(len(chains), func(i, j int) { chains[i], chains[j] = chains[j], chains[i] })
		r := f.open()
		for _, chain := range chains {
			_, err := f.follow(r, "a.ts", chain)
			must(t, err)
		}
		must(t, r.Close())
		locks = append(locks, f.read(lockName))
	}
	equal(t, len(slices.Compact(locks)), 1)
}

func TestCancelledCallerLeavesTheDownloadToOthers(t *testing.T) {
	f := newFixture(t, nil)
	f.registry.publish("zod@4.0.0", "")
	ctx, cancel := context.WithCancel(t.Context())
	answer := make(chan struct{})
	f.registry.onRequest(func(http.ResponseWriter, *http.Request) bool {
		cancel()
		<-answer
		return false
	})
	r := f.open()
	_, err := r.Resolve(ctx, f.path("a.ts"), "zod")
	equal(t, errors.Is(err, context.Canceled), true)
	close(answer)
	_, err = f.follow(r, "a.ts", "zod")
	must(t, errors.Join(err, r.Close()))
}

func npmLockEntry(g *testRegistry, place, id, fields string) string {
	name, version := splitName(id)
	return fmt.Sprintf(`%q:{"name":%q,"version":%q,"integrity":%q}`, place, name, version, g.publish(id, fields))
}

func TestPinned(t *testing.T) {
	f := newFixture(t, files{"package.json": "broken", lockName: "broken"})
	lock := `{"lockfileVersion":3,"packages":{"":{},` + strings.Join([]string{
		npmLockEntry(f.registry, "node_modules/a", "a@1.0.0", ""),
		npmLockEntry(f.registry, "node_modules/b", "b@2.0.0", ""),
		npmLockEntry(f.registry, "node_modules/a/node_modules/b", "b@1.0.0", ""),
		npmLockEntry(f.registry, "node_modules/alias", "@s/real@3.0.0", ""),
	}, ",") + "}}"
	r, err := OpenPinned(f.Options, []byte(lock))
	must(t, err)
	for chain, want := range map[string]string{"b": "b@2.0.0", "a b": "b@1.0.0", "a b alias": "@s/real@3.0.0", "alias @s/real": "@s/real@3.0.0", "alias b": "b@2.0.0"} {
		pkg, err := f.follow(r, "a.ts", chain)
		must(t, err)
		equal(t, pkg.Name+"@"+pkg.Version, want)
	}
	_, err = f.follow(r, "a.ts", "zod")
	equal(t, errors.Is(err, ErrUndeclared), true)
	must(t, r.Close())
	equal(t, f.read(lockName), "broken")
	equal(t, len(f.registry.seen()), 4)
}

func TestPrefersPackageLock(t *testing.T) {
	f := newFixture(t, depending(`"a":"^1"`))
	f.write(files{"package-lock.json": `{"packages":{` + npmLockEntry(f.registry, "node_modules/a", "a@1.0.0", `"dependencies":{"b":"^1"}`) +
		"," + npmLockEntry(f.registry, "node_modules/a/node_modules/b", "b@1.0.0", "") + "}}"})
	for _, id := range []string{"a@1.1.0", "a@2.0.0", "b@1.1.0"} {
		f.registry.publish(id, "")
	}
	f.expect("a b", "b@1.0.0")
	f.write(depending(`"a":"^2"`))
	f.expect("a", "a@2.0.0")
}

func TestAdd(t *testing.T) {
	for _, c := range []struct{ name, before, spec, after string }{
		{"no file", "", "dep", "{\n  \"private\": true,\n  \"dependencies\": {\n    \"dep\": \"^2.0.0\"\n  }\n}\n"},
		{"empty object", "{}", "zod", "{\n  \"dependencies\": {\n    \"zod\": \"^4.2.0\"\n  }\n}"},
		{
			"tabs, CRLF and BOM", "\uFEFF{\r\n\t\"z\": [1,  2],\r\n\t\"dependencies\": {\r\n\t\t\"a\": \"1\",\r\n\t\t\"x\": \"1\"\r\n\t}\r\n}\r\n", "dep@>=1 <2",
			"\uFEFF{\r\n\t\"z\": [1,  2],\r\n\t\"dependencies\": {\r\n\t\t\"a\": \"1\",\r\n\t\t\"dep\": \">=1 <2\",\r\n\t\t\"x\": \"1\"\r\n\t}\r\n}\r\n",
		},
		{"tag", `{"dependencies":{"dep" : "1" }}`, "dep@latest", `{"dependencies":{"dep" : "^2.0.0" }}`},
		{"scope", `{"dependencies":null}`, "@s/lib@1.0.0", `{"dependencies":{"@s/lib": "1.0.0"}}`},
		{"alias", `{"dependencies":{}}`, "d@npm:dep", `{"dependencies":{"d": "npm:dep@^2.0.0"}}`},
		{"declared already", `{"dependencies":{"dep":"1"}}`, "dep", `{"dependencies":{"dep":"1"}}`},
		{"stays in its section", `{"devDependencies":{"dep":"1"}}`, "dep@2", `{"devDependencies":{"dep":"2"}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, nil)
			publishFamily(f.registry)
			if c.before != "" {
				f.write(files{"package.json": c.before})
			}
			r := f.open()
			pkg, err := r.Add(t.Context(), c.spec)
			must(t, errors.Join(err, r.Close()))
			equal(t, f.read("package.json"), c.after)

			f.registry.Close()
			must(t, os.RemoveAll(filepath.Join(f.Cache, metadataFolder)))
			name, _ := splitName(c.spec)
			f.expect(name, pkg.Name+"@"+pkg.Version)
		})
	}
}

func TestFailedAddChangesNothing(t *testing.T) {
	f := newFixture(t, nil)
	publishFamily(f.registry)
	r := f.open()
	for spec, want := range map[string]string{"absent": "404", "dep@9": "no version", "": "name@range", "./local": "name@range", "dep@file:x": "with npm"} {
		_, err := r.Add(t.Context(), spec)
		failsWith(t, err, want)
	}
	must(t, r.Close())
	equal(t, len(listFiles(t, f.Dir)), 0)
}
